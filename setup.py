"""The one build step that pyproject.toml cannot express. Everything else is there."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithAlias(build_py):
    def run(self) -> None:
        folder = Path(self.build_lib)
        shutil.rmtree(folder, ignore_errors=True)  # what an earlier build left there would go into the wheel
        folder.mkdir(parents=True)
        (folder / "attribution_benchmark_alias.pth").write_text("import _attribution_benchmark_alias\n")
        super().run()


setup(cmdclass={"build_py": BuildWithAlias})
