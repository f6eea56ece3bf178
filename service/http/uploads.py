"""An upload on its way to the subprocess that reads it."""

import hashlib
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import IO

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile

from clusterwise.errors import InputError


@dataclass(frozen=True)
class Spool:
    file: IO[bytes]
    """It has no name, so nothing is left if the gateway is killed; and it takes none of its memory."""
    fields: dict[str, object]
    """The form's other fields, and the file's name."""

    def digest(self) -> bytes:
        self.file.seek(0)
        return hashlib.file_digest(self.file, "sha256").digest()  # type: ignore[call-overload]


@asynccontextmanager
async def spooled(request: Request) -> AsyncIterator[Spool]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=20) as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise InputError(
                    "The form has no file called `file`. With curl, send -F file=@data.csv.", "file"
                )
            fields = {name: value for name, value in form.items() if name != "file"}
            yield Spool(upload.file, {"filename": (upload.filename or "")[-500:], **fields})
        return
    with tempfile.TemporaryFile(buffering=0) as file:
        try:
            async for chunk in request.stream():
                while chunk:
                    chunk = chunk[file.write(chunk) :]
        except OSError:
            raise HTTPException(
                503, "The server's disk for temporary files is full.", {"Retry-After": "10"}
            ) from None
        file.seek(0)
        yield Spool(file, {})
