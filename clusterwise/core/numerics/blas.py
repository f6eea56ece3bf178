"""BLAS on one thread, for work that already fills the cores and must not depend on their number."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[object]:
    return _native_pools().limit(limits=1, user_api="blas")
