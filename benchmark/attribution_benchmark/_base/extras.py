"""Dependencies that only one feature needs, and that pip installs on request."""

from importlib.util import find_spec

from .errors import BenchmarkError

_MODULES = {"cluster": ("distributed",), "onnx": ("onnx", "onnxruntime")}


def require_extra(extra: str, feature: str) -> None:
    """Raise an error that gives the pip command, unless the extra's modules are installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise BenchmarkError(
            f"{feature} needs {' and '.join(missing)}. In your clone of attribution-benchmark, "
            f"run: pip install '.[{extra}]'"
        )
