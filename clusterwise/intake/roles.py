"""Which columns are the id, the time, the weight or other metadata, judged by their names."""

import re
from collections.abc import Callable, Iterable

from clusterwise.table.table import Purpose

_PEOPLE = (
    "respondent participant subject student person user learner patient customer employee member case record"
)
_PERSONS = _PEOPLE.split()
_IDS = [
    "id",
    *(person + ending for person in _PERSONS for ending in ("id", "number", "no", "nr", "code")),
    *("id" + person for person in _PERSONS),
    *["responseid", "submissionid", "uuid", "uid", "pid", "prolificpid", "subjid", "identifier"],
]
_TIMES = [
    *["time", "sequenceposition", "wave", "week", "timepoint", "occasion", "period", "semester", "visit"],
    *(
        unit + ending
        for unit in ("week", "wave", "time", "visit")
        for ending in ("number", "no", "nr", "id", "index")
    ),
    *["redcapeventname", "month", "day", "quarter", "year", "date", "datetime", "timestamp"],
]
_WEIGHTS = ["weight", "weights", "wt", "wgt", "pweight", "pspwght", "dweight", "anweight"] + [
    kind + "weight" for kind in ("survey", "sample", "sampling", "case", "design", "final")
]
_PLATFORM_FIELDS = """
    startdate enddate recordeddate ipaddress durationinseconds responseset responsetype responsefinished
    recipientlastname recipientfirstname recipientemail externalreference externaldatareference emailaddress
    locationlatitude locationlongitude locationaccuracy latitude longitude distributionchannel userlanguage
    email collectorid submittedat submitdate lastpage startlanguage qrecaptchascore qtotalduration
    redcaprepeatinstance
"""
PLATFORM_FIELDS = frozenset(_PLATFORM_FIELDS.split())
QUALTRICS_FIELDS = PLATFORM_FIELDS | {"status", "name", "finished", "progress"}
QUALTRICS_MARKS = frozenset(["startdate", "enddate", "responseid", "finished", "recordeddate", "ipaddress"])
_OTHER_METADATA = PLATFORM_FIELDS | {
    *_IDS,
    *_TIMES,
    *_WEIGHTS,
    "indexlevel0",
    "rownames",
    "rowid",
    "rownumber",
}
_ID_ENDING = re.compile(r"^.{0,30}(?:(?i:[\W_]id)|[a-z]I[dD])$|^(?i:id[\W_])\D")
_MOMENT = re.compile(r"[a-z]+(ed_at|[_ ]date|[_ ]timestamp)|date[_ ][a-z_ ]{1,20}", re.IGNORECASE)


def squeezed(name: str) -> str:
    """`Respondent ID`, `respondent_id` and `RespondentID` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_metadata(names: list[str]) -> set[str]:
    found = {
        n for n in names if squeezed(n) in _OTHER_METADATA or _ID_ENDING.search(n) or _MOMENT.fullmatch(n)
    }
    # Elsewhere these could be answers.
    if len(QUALTRICS_MARKS.intersection(map(squeezed, names))) >= 4:
        found |= {name for name in names if squeezed(name) in QUALTRICS_FIELDS}
    if names[:1] == ["record_id"]:  # REDCap notes each form's status
        found |= {name for name in names if name.endswith("_complete")}
    return found


def find_purposes(names: Iterable[str], identifies: Callable[[str, bool], bool]) -> dict[Purpose, str]:
    """`identifies(name, has_time)` settles names like `student`, which may as well hold yes and no."""
    names = list(names)
    by_name = {squeezed(name): name for name in reversed(names)}
    usual: dict[Purpose, list[str]] = {"id": _IDS, "time": _TIMES, "weight": _WEIGHTS}
    found = {
        purpose: by_name[match]
        for purpose, candidates in usual.items()
        if (match := next((name for name in candidates if name in by_name), None))
    }
    if "id" not in found:
        maybe = [by_name[person] for person in _PERSONS if person in by_name]
        maybe += [name for name in names[:1] if _ID_ENDING.search(name)]
        if match := next((name for name in maybe if identifies(name, "time" in found)), None):
            found["id"] = match
    return found
