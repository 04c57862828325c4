"""The message for an optional part whose libraries are not installed."""

from importlib.util import find_spec


def require_extra(extra: str, *modules: str) -> None:
    """Raise an `ImportError` that says what to install, unless all ``modules`` are there."""
    for module in modules:
        if find_spec(module) is None:
            raise ImportError(
                f"This needs {module}, which comes with the `{extra}` extra. Install it with "
                f'`pip install ".[{extra}]"` in a clone of graphtide.',
                name=module,
            )
