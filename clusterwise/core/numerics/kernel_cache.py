"""Where compiled kernels are kept: in the first of numba's usual places that can be written, or the data folder."""

from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from clusterwise.errors import InputError


class _DataFolderLocator(caching.UserWideCacheLocator):
    """For a read-only installation with a read-only home. It serves no other package's functions."""

    def get_cache_path(self) -> str:
        from clusterwise.settings import settings  # slow to import, and seldom needed here

        return str(settings().private_folder() / "kernels" / self.get_suitable_cache_subpath(self._py_file))

    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        return (
            super().from_function(function, file) if function.__module__.startswith("clusterwise.") else None
        )


caching.CacheImpl._locator_classes.append(_DataFolderLocator)


class KernelCache(caching.FunctionCache):
    """numba's own sets up the whole compiler before it reads, which takes a fifth of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def cache_folder() -> Path:
    """Where numba keeps the kernels of this package."""
    try:
        return Path(caching.FunctionCache(cache_folder).cache_path)
    except (RuntimeError, InputError):
        raise InputError(
            "Kernels cannot be kept anywhere. Set CLUSTERWISE_DATA_DIR or NUMBA_CACHE_DIR to a writable folder."
        ) from None
