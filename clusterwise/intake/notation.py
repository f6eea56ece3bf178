"""How a file writes its numbers and dates. Where a column does not show that, the others may."""

from collections.abc import Collection

from clusterwise.intake import dates
from clusterwise.intake.contents import Contents
from clusterwise.intake.options import Declared
from clusterwise.table.cells import DecimalMark


class Notation:
    """Each answer comes with the column's problem, if it is in doubt."""

    def __init__(self, declared: Declared, columns: Collection[Contents]) -> None:
        self.declared = declared
        self.marks = {mark for contents in columns for mark in contents.marks_shown}
        self.orders = {order for contents in columns for order in contents.orders_shown or ()}

    def decimal(self, name: str, contents: Contents, findings: list[str]) -> tuple[DecimalMark, str | None]:
        shown, example = contents.marks_shown, contents.unclear_number
        if given := self.declared.of(name).decimal or (example and not shown and self.declared.table.decimal):
            return given, None
        if name in self.declared.settled and self.declared.settled[name].decimal == ",":
            return ",", None
        if len(shown) == 2:
            return "either", None
        if shown or example is None:
            return ("," if "," in shown else "."), None
        if "." in example and not (self.declared.dots_may_group and self._may_use_commas):
            return ".", None
        if len(self.marks) == 1:
            mark: DecimalMark = "," if "," in self.marks else "."
            findings.append(
                f"Took {mark!r} as the decimal mark of numbers like 1,234 or 1.234, as the other columns do "
                "(`decimal` changes it),"
            )
            return mark, None
        return ".", (
            f"Column {name!r} holds numbers like {example}, where the mark may set off decimals or thousands. "
            'Give the decimal mark as `decimal` ("." or ",").'
        )

    @property
    def _may_use_commas(self) -> bool:
        return "," in self.marks or not (self.marks or self.declared.reads_columns_alone)

    def date_formats(self, name: str, contents: Contents) -> tuple[list[str], str | None]:
        given = self.declared.of(name).date_order or self.declared.table.date_order
        orders = {given} if given else contents.orders_shown or self.orders
        formats, _ = dates.find_formats(contents.answers, min(orders, default="dmy"))
        if contents.orders_shown is None or len(orders) == 1:
            return formats, None
        return formats, (
            f"Column {name!r} holds dates like {contents.answers[0]}, and the column does not show whether the day "
            "or the month comes first. Give `date_order` (dmy or mdy)."
        )
