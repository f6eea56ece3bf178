"""What a gateway's subprocess loads before it is needed."""

import time
from collections.abc import Iterator
from importlib import import_module

from clusterwise.report.charts import engine


def warm_up() -> Iterator[float]:
    import_module("service.isolated.reading")
    until = time.monotonic() + 10  # the first upload and the first job get the cores
    while (rest := until - time.monotonic()) > 0:
        yield rest
    for module in (
        "clusterwise.analyses",
        "service.isolated.exports",
        "service.submission",
        "clusterwise.report.page",
    ):
        import_module(module)
        yield 0
    import_module("service.isolated.drawing")
    engine.start()
