"""Files that people send by mistake: what each is, and what to send in its place."""

import re
from collections.abc import Iterable

from clusterwise.errors import InputError

FORMATS = "Send CSV, TSV, Excel, SPSS .sav, Stata .dta, Parquet, JSON or JSON Lines, zipped or not."

_EXPORT = "Export the responses themselves, one row for each, as CSV or Excel."
_WORD = f"a Word or text document, and not a table of data. {_EXPORT}"
_R = 'an R data file. In R, save the data frame with write.csv(x, "data.csv"), and send that.'
_SIGNATURES = {
    rb"%PDF": f"a PDF, and not a table of data. {_EXPORT}",
    rb"\{\\rtf|\xd0\xcf\x11\xe0.{508}\xec\xa5": _WORD,
    rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]": _R,
    rb"BZh[1-9]1AY|\xfd7zXZ": f"packed with bzip2 or xz. Unpack it; or perhaps it is {_R}",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS data file. Save it with PROC EXPORT as CSV, SPSS or Stata.",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": f"a picture, and not a table of data. {_EXPORT}",
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|table))": f"a web page, and not a table of data. {FORMATS}",
    rb'\s*\{\s*"SurveyEntry"': f"a Qualtrics questionnaire (.qsf), with no answers in it. {_EXPORT}",
}
_MEMBERS = {
    "word/document.xml": _WORD,
    "ppt/presentation.xml": f"a PowerPoint presentation, and not a table of data. {_EXPORT}",
    "outputViewer0000000000.xml": "SPSS output (.spv). Send the data file (.sav).",
    "Index/Document.iwa": "an Apple Numbers or Pages file. Export it as CSV or Excel.",
}


def refuse_foreign(content: bytes) -> None:
    for signature, what in _SIGNATURES.items():
        if re.match(signature, content[:1024], re.DOTALL):
            raise InputError(f"The file is {what}")


def refuse_foreign_archive(members: Iterable[str], start: bytes) -> None:
    """Office documents are zip archives. OpenDocument names its kind in its first bytes."""
    found = [_MEMBERS[name] for name in members if name in _MEMBERS]
    if found or b"opendocument.text" in start:
        raise InputError(f"The file is {found[0] if found else _WORD}")
