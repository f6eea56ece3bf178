"""Signs, in a column's name and values, that it is an id, a time, a weight, other metadata or a descriptor."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from clusterwise.table.cells import fold
from clusterwise.table.reading import plain_numbers
from clusterwise.table.table import Purpose


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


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
_PLATFORM_FIELDS = """
    startdate enddate recordeddate ipaddress durationinseconds responseset responsetype responsefinished
    recipientlastname recipientfirstname recipientemail externalreference externaldatareference emailaddress
    locationlatitude locationlongitude locationaccuracy latitude longitude distributionchannel userlanguage
    email collectorid submittedat submitdate lastpage startlanguage qrecaptchascore qtotalduration
    redcaprepeatinstance answerorder otheranswers
"""
PLATFORM_FIELDS = frozenset(_PLATFORM_FIELDS.split())
QUALTRICS_FIELDS = PLATFORM_FIELDS | {"status", "name", "finished", "progress"}
QUALTRICS_MARKS = frozenset(["startdate", "enddate", "responseid", "finished", "recordeddate", "ipaddress"])
_OTHER_METADATA = PLATFORM_FIELDS | {
    *_IDS,
    *_TIMES,
    "indexlevel0",
    "rownames",
    "rowid",
    "rownumber",
}
_ID_ENDING = re.compile(r"^.{0,30}(?:(?i:[\W_]id)|[a-z]I[dD])$|^(?i:id[\W_])\D")
_MOMENT = re.compile(r"[a-z]+(ed_at|[_ ]date|[_ ]timestamp)|date[_ ][a-z_ ]{1,20}", re.IGNORECASE)

_KEY = re.compile(
    r"(q|resp\w*|subj|part|pers|case|hh|interview|serial|session|unique)?(id|key|serial|token)|lfdn|intnr"
)
_WEIGHT = re.compile(
    r"weights?|wt|\w*(wgt|wght)\w{0,3}"
    r"|(p|d|an|survey|sample|sampling|case|design|final)(weight|wt)s?|gewichtung|pond\w*"
)
_OF_A_SAMPLE = _words(
    "survey sample sampling case design final base post strat poststrat rake raked rim pop population w wave"
)
_OF_A_BODY = _words("height ht length bmi")
_OF_A_PLATFORM = re.compile(r"^seed$|\b(gps|page submit|last page|start language|(first|last) click)\b")
# Beside questions, these are what the platform recorded. In a table of measurements, time spent is one of them.
_PARADATA = re.compile(
    r"^(start|end|today|finished|status|progress|complete|no|nr)$"
    r"|\b(seed|timer|timing|duration|elapsed?|gps|latitude|longitude|altitude|browser|user ?agent|click|loi|ip)\b"
    r"|^time (spent$|taken$|sum$|\d{3}$)"
    r"|^(total|group|question|page|interview|completion|response|start|end|survey) ?time\b"
)
_CODED = _words("""
    gender sex race ethnicity ethnic region country county province district city municipality zip zipcode postcode
    postal marital occupation employment nationality religion language department industry school major
    geschlecht bundesland plz land beruf familienstand sexe genre pays région sexo género genero país pais provincia
    sesso regione ciudad civil geslacht kön sukupuoli płeć pohlaví kraj пол 性别
""")
_OF_A_PERSON = _words("""
    age birth birthyear born yob education educ degree household children siblings tenure
    alter bildung âge edad idade età leeftijd ålder alder ikä wiek věk возраст 年龄
""")
_RESULTS = _words(
    "income salary grade grades gpa spend spending spent revenue einkommen revenu ingresos renda příjem"
)
_QUALIFIERS = _words("code id cat category group status r rec recoded name")
_ASKING = re.compile(r"^(.*\b(what is|what's|which is|indicate|select|enter|describes?|state) )?your ")


def squeezed(name: str) -> str:
    """`Respondent ID`, `respondent_id` and `RespondentID` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def _tokens(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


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


def purposes_by_name(names: Iterable[str], identifies: Callable[[str, bool], bool]) -> dict[Purpose, str]:
    """`identifies(name, has_time)` settles names like `student`, which may as well hold yes and no."""
    names = list(names)
    by_name = {squeezed(name): name for name in reversed(names)}
    usual: dict[Purpose, list[str]] = {"id": _IDS, "time": _TIMES}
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


def names_a_time(name: str) -> bool:
    return squeezed(name) in _TIMES


def is_a_platforms(name: str) -> bool:
    """Whether only a survey platform would name a column so."""
    return name.startswith("_") or (len(name) < 60 and bool(_OF_A_PLATFORM.search(" ".join(_tokens(name)))))


def is_paradata(name: str) -> bool:
    """Whether, in a questionnaire, the column tells how it was filled in."""
    tokens = _tokens(name.partition(":")[0])
    return len(tokens) <= 5 and bool(_PARADATA.search(" ".join(tokens)))


def is_key(name: str, cells: pl.Series) -> bool:
    """Named like a key, whatever its suffix, and different in every row."""
    tokens = [token for token in _tokens(name) if not token.isdigit()]
    is_named = len(tokens) <= 3 and any(map(_KEY.fullmatch, tokens))
    return is_named and len(cells) >= 10 and not cells.has_nulls() and cells.n_unique() == len(cells)


def is_counter(values: pl.Series) -> bool:
    """Whole numbers that lie so close together that, had they been measured, some would be equal."""
    if len(values) < 30 or values.has_nulls() or values.head(1000).is_duplicated().any():
        return False
    if not ((values == values.round()) & (values.abs() < 2**53)).all():
        return False
    steps = np.diff(np.sort(values.to_numpy())).astype(np.int64)
    expected_ties = len(values) * np.gcd.reduce(steps) / (2 * max(np.median(steps), 1))
    return bool(steps.min() > 0 and expected_ties > 12)


def is_weight(name: str, table: pl.DataFrame, among_measures: bool) -> bool:
    """A survey weight, and no body's. One that is scaled to a mean of 1 needs no other sign."""
    tokens = _tokens(name)
    rest = [token for token in tokens if not _WEIGHT.fullmatch(token)]
    if len(rest) == len(tokens) or len(tokens) > 5 or table[name].dtype.is_temporal():
        return False
    values = plain_numbers(table[name].head(10_000), "either").drop_nulls().to_numpy()
    if not len(values):
        return not rest
    is_whole = (values == values.round()).all()
    if not is_whole and 0.8 < values.mean() < 1.25 and not {"kg", "g"} & {*rest}:
        return True
    if any(not token.isdigit() and token not in _OF_A_SAMPLE for token in rest):
        return False
    if rest or tokens[0] not in ("weight", "wt"):
        return True
    is_human = 30 < np.median(values) < 250 and values.std() < 0.35 * values.mean()
    is_measured = is_human or (among_measures and np.median(values) > 5)
    return not is_measured and not any(_OF_A_BODY.intersection(_tokens(other)) for other in table.columns)


def _topic(name: str) -> list[str]:
    """The words of a short name, or of a question that asks for a fact about the respondent."""
    text = fold(name)
    if "how old are you" in text:
        return ["age"]
    asked = _ASKING.match(text)
    tokens = [token for token in _tokens(text[asked.end() :] if asked else name) if not token.isdigit()]
    return tokens if len(tokens) <= (6 if asked else 4) else []


def describes_people(name: str) -> bool:
    return not (_CODED | _OF_A_PERSON).isdisjoint(_topic(name))


def is_result(name: str) -> bool:
    topic = _topic(name)
    return not _RESULTS.isdisjoint(topic) and {"time", "hours", "minutes"}.isdisjoint(topic)


def holds_codes(name: str, n_different: int) -> bool:
    """Whether whole numbers under this name stand for categories, as `region` does and `region_size` does not."""
    topic = [token for token in _topic(name) if token not in _QUALIFIERS]
    return bool(topic) and (topic[-1] in _CODED or (topic[0] in _CODED and n_different == 2))
