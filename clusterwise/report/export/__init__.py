"""Tables and whole results as the files that people work in."""

from clusterwise.report.export.files import MEDIA_TYPES, Format, table_file
from clusterwise.report.export.own_columns import with_own_columns

__all__ = ["MEDIA_TYPES", "Format", "table_file", "with_own_columns"]
