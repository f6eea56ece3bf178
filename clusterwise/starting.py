"""A quicker start, for a process that only computes: the command line's, or a subprocess."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_serves_no_schemas = ContextVar("serves_no_schemas", default=False)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """For importing and compiling, which make millions of objects that last. It saves a tenth of their time or more."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def quick_imports() -> Iterator[None]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads would spin against the kernels'
    token = _serves_no_schemas.set(True)
    try:
        with no_garbage_collection():
            yield
            gc.freeze()  # or every full collection would walk the modules, as would the exit
    finally:
        _serves_no_schemas.reset(token)


def schema_config() -> Any:
    """For pydantic. Reading fields' docstrings from the source, and building every validator, take 0.3 s."""
    return {"defer_build": True} if _serves_no_schemas.get() else {"use_attribute_docstrings": True}
