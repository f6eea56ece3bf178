"""How numba kernels are declared: serial, free of the GIL, one signature, cached on disk."""

import hashlib
import importlib
import inspect
import pkgutil
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import numba
from numba.extending import is_jitted

from clusterwise.core.numerics.kernel_cache import KernelCache
from clusterwise.starting import no_garbage_collection

# Lets sums vectorise. Full fastmath would also assume that no NaN occurs, and NaN marks a missing cell.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
_CORE = "clusterwise.core"
_declared: list["Kernel"] = []


def _options(vector_math: bool, allocates: bool) -> Any:
    fastmath = _VECTOR_MATH if vector_math else False
    return {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "_nrt": allocates}


def _source_files(function: Any) -> set[Path]:
    """The files of a function, of every subroutine that it reaches, and of the intrinsics that they use."""
    files = {Path(inspect.getfile(function))}
    for name in function.__code__.co_names:
        callee: Any = function.__globals__.get(name)
        if is_jitted(callee) and callee.py_func is not function:
            files |= _source_files(callee.py_func)
        elif callable(callee) and str(getattr(callee, "__module__", "")).startswith(_CORE):
            files.add(Path(inspect.getfile(sys.modules[callee.__module__])))
    return files


def _numba_type(text: str, namespace: dict[str, Any]) -> Any:
    """numba's notation for a signature or a type, in which a named tuple's name stands for it.

    Each of its fields gives its type as in `Annotated[Array, "f8[::1]"]`.
    """
    named = {}
    for name in set(re.findall(r"\b[A-Z]\w+", text)) - vars(numba.types).keys():
        record = namespace[name]
        fields, home = get_type_hints(record, include_extras=True), vars(sys.modules[record.__module__])
        members = [_numba_type(field.__metadata__[0], home) for field in fields.values()]
        named[name] = numba.types.BaseTuple.from_types(members, record)
    return eval(text, vars(numba.types) | named)  # as numba reads it; the text is always our own


class Kernel:
    """Compiled, or read from the cache, at its first call, so that importing stays quick."""

    def __init__(self, function: Callable[..., Any], signature: str, options: dict[str, Any]) -> None:
        self._function, self._signature, self._options = function, signature, options
        self._compiled: Callable[..., Any] | None = None
        self._lock = threading.Lock()
        self.__doc__, self.__module__ = function.__doc__, function.__module__

    @property
    def compiled(self) -> Callable[..., Any]:
        with self._lock:
            if self._compiled is None:
                # numba's cache misses changes to subroutines in other files, so their text goes into the entry's name.
                sources = b"".join(path.read_bytes() for path in sorted(_source_files(self._function)))
                self._function.__qualname__ = (
                    f"{self._function.__name__}_{hashlib.sha256(sources).hexdigest()[:10]}"
                )
                compiled = numba.njit(**self._options)(self._function)
                compiled._cache = KernelCache(self._function)
                with no_garbage_collection():
                    compiled.compile(_numba_type(self._signature, self._function.__globals__))
                compiled.disable_compile()
                self._compiled = compiled
            return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.compiled)(*arguments)


def kernel(
    signature: str, *, vector_math: bool = False, allocates: bool = True
) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare an entry point that Python calls.

    If it makes no arrays itself, no references are counted to those that it is given, even in its subroutines.
    """

    def declare(function: Callable[..., Any]) -> Kernel:
        _declared.append(Kernel(function, signature, _options(vector_math, allocates)))
        return _declared[-1]

    return declare


def subroutine(
    *, vector_math: bool = False, inline: bool = False, allocates: bool = True
) -> Callable[[Callable[..., Any]], Any]:
    """Declare a function that only kernels call.

    A kernel that was just compiled calls the subroutine's own code, and one from the cache a copy that was
    optimised again. With `vector_math` their sums can differ in the last digit; `inline` prevents that.
    One that neither makes nor returns an array is quicker to compile and to call without `allocates`.
    """
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # wrappers only take time to compile
    return numba.njit(inline="always" if inline else "never", **unwrapped | _options(vector_math, allocates))


def all_kernels() -> list[Kernel]:
    """Every kernel of the core. Reading `compiled` on each spares the first job the wait."""
    for module in pkgutil.walk_packages([str(Path(__file__).parents[1])], f"{_CORE}."):
        importlib.import_module(module.name)
    return list(_declared)
