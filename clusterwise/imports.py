"""Quicker imports, for a process that only computes: the command line's, or a subprocess."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_serves_no_schemas = ContextVar("serves_no_schemas", default=False)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports leave no garbage. Not looking for any in them saves a fifth of their time, and more at exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads would spin against the kernels'
    gc.disable()
    token = _serves_no_schemas.set(True)
    try:
        yield
    finally:
        _serves_no_schemas.reset(token)
        gc.freeze()
        gc.enable()


def schema_config() -> Any:
    """For pydantic. Reading fields' docstrings from the source, and building every validator, take 0.3 s."""
    return {"defer_build": True} if _serves_no_schemas.get() else {"use_attribute_docstrings": True}
