"""Tables and whole results as the files that people work in."""

from clusterwise.report.export.files import MEDIA_TYPES, Format, table_file
from clusterwise.report.export.own_columns import once_for_each_time, with_own_columns

__all__ = ["MEDIA_TYPES", "Format", "once_for_each_time", "table_file", "with_own_columns"]
