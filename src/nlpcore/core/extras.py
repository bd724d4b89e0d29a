"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"this needs {module}: install the extra nlpcore[{extra}]") from error
