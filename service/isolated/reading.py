"""Reads an upload. This runs in a subprocess."""

from pathlib import Path

from clusterwise.intake.options import ReadLimits, ReadOptions
from clusterwise.intake.snapshot import Snapshot, first_version
from clusterwise.settings import MIB


def read_upload(
    file: Path, filename: str | None, options: ReadOptions, limits: ReadLimits
) -> tuple[Snapshot, int, int | None]:
    """The first version, its number of rows and, if it is stored in few bytes, how many they unpack to."""
    first, n_rows = first_version(file, filename, options, limits)
    if len(first.parquet) > MIB:
        return first, n_rows, None
    cells = first.uploaded()
    return first, n_rows, int(cells.estimated_size()) + 8 * cells.height * cells.width
