"""Zip and gzip files, unpacked no further than the size limit."""

import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import PurePosixPath

from clusterwise.errors import InputError, Mend, MendAction
from clusterwise.intake.foreign import refuse_foreign_archive
from clusterwise.intake.options import ReadLimits, ReadOptions

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_DATA_ENDINGS = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".xls",
    ".ods",
    ".sav",
    ".zsav",
    ".dta",
    ".parquet",
    ".json",
    ".jsonl",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError)
_MAX_LAYERS = 3


def unpack(
    content: bytes, filename: str, options: ReadOptions, limits: ReadLimits
) -> tuple[bytes, str, ReadOptions]:
    """The file inside, its name, and the options that are left for it."""
    try:
        for _ in range(_MAX_LAYERS):
            if content.startswith(_GZIP):
                content = _gunzipped(content, limits)
                filename = filename.removesuffix(".gz")
            elif content.startswith(_ZIP):
                archive = zipfile.ZipFile(io.BytesIO(content))
                refuse_foreign_archive(archive.namelist(), content[:100])
                if _holds_workbook(archive):
                    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
                    return content, filename, options
                filename = _member(archive, options.sheet)
                if filename == options.sheet:
                    options = options.model_copy(update={"sheet": None})
                content = _extract(archive, filename, limits)
            else:
                return content, filename, options
            limits.check_bytes(len(content))
    except _DAMAGE as error:
        raise InputError(f"The archive or workbook is damaged or locked ({error}). Save it again.") from None
    raise InputError("The file is an archive inside archives. Unpack it first.")


def is_workbook(unpacked: bytes) -> bool:
    """The only zip files that `unpack` leaves whole are workbooks."""
    return unpacked.startswith(_ZIP)


def _gunzipped(content: bytes, limits: ReadLimits) -> bytes:
    """In pieces, as one `read` would first set aside memory for the whole limit."""
    file, unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)), io.BytesIO()
    while piece := file.read(2**20):
        limits.check_bytes(unpacked.tell() + unpacked.write(piece))
    return unpacked.getvalue()


def _holds_workbook(archive: zipfile.ZipFile) -> bool:
    return any(name.startswith("xl/workbook.") or name == "content.xml" for name in archive.namelist())


def _member(archive: zipfile.ZipFile, wanted: str | None) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if wanted in names:
        return wanted
    names = [name for name in names if PurePosixPath(name).suffix.lower() in _DATA_ENDINGS] or names
    if len(names) != 1:
        listed = ", ".join(names[:20]) or "nothing"
        choices = [MendAction(f"Read {name}", "upload", {"sheet": name}) for name in names[:20]]
        mend = Mend(f"The archive holds {listed}.", choices)
        raise InputError(f"{mend.cause} Name the file to read in `sheet`.", "sheet", mend)
    return names[0]


def _extract(archive: zipfile.ZipFile, name: str, limits: ReadLimits) -> bytes:
    member = archive.getinfo(name)
    limits.check_bytes(member.file_size)
    # Python unpacks the other methods without a bound, whatever size the archive declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The archive uses an unusual compression. Save it as an ordinary zip file.")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
