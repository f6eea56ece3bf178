"""Binary formats. A damaged file can crash their readers, so the service reads uploads in a subprocess."""

import io
import re

import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake.archives import is_workbook
from clusterwise.intake.frames import source_of
from clusterwise.intake.labelled import read_labelled
from clusterwise.intake.options import RawTable, ReadLimits, ReadOptions
from clusterwise.intake.workbooks import read_workbook

_SIGNATURES = {
    "Excel": re.compile(rb"\xd0\xcf\x11\xe0"),
    "SPSS": re.compile(rb"\$FL[23]"),
    "Stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    # A CSV file's first column may be called PAR1 too.
    "Parquet": re.compile(rb"PAR1[^\x00]{0,4096}\x00"),
}


def native_format(content: bytes) -> str | None:
    if is_workbook(content):
        return "Excel"
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(content)), None)


def read_native(kind: str, content: bytes, options: ReadOptions, limits: ReadLimits) -> RawTable:
    try:
        if kind == "Excel":
            source = read_workbook(content, options, limits)
        elif kind == "Parquet":
            source = _read_parquet(content, limits)
        else:
            source = read_labelled(kind, content, options, limits)
    except InputError:
        raise
    except BaseException as error:  # each Rust library has a panic class of its own, and none is an Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(
            f"The {kind} file is damaged, cut short or locked by a password ({cause}). Save it again."
        ) from None
    texts = [cells for cells in source.cells if cells.dtype == pl.String]
    limits.check_bytes(sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in texts))
    return source


def _read_parquet(content: bytes, limits: ReadLimits) -> RawTable:
    scan = pl.scan_parquet(io.BytesIO(content))
    limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return source_of(scan.collect())
