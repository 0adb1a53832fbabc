"""Store a built-in task's current version as data. Run it before you change the task and raise its version."""

import argparse

from attribution_benchmark._base import registry
from attribution_tasks.earlier_versions import freeze

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    print(f"Wrote {freeze(registry.load('task', parser.parse_args().task))}")
