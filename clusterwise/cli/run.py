"""`clusterwise run`: one analysis, from a file to a folder."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from clusterwise.errors import InputError
from clusterwise.report.charts import engine
from clusterwise.starting import quick_imports

_BAR_STEPS = 200


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def run(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False, metavar="DIR")],
    file: Annotated[
        Path | None,
        typer.Argument(help="CSV, Excel, SPSS, Stata, Parquet or JSON. A simulation needs none."),
    ] = None,
    spec: Annotated[
        Path | None, _option("A job spec as JSON. The options below override it.", "FILE")
    ] = None,
    kind: Annotated[str | None, _option("states (the default), trajectories or selection.", "KIND")] = None,
    variables: Annotated[
        str | None, _option("Columns or questions. By default, the batteries.", "A,B")
    ] = None,
    method: Annotated[
        str | None, _option("For states: auto, lpa, lca, kmeans, pam, ward.D2...", "NAME")
    ] = None,
    model: Annotated[str | None, _option("For lpa: EEI, VVV...", "CODE")] = None,
    model_covariates: Annotated[
        str | None, _option("For lpa and lca: predict the classes inside the model.", "A,B")
    ] = None,
    ratio_test: Annotated[
        bool, typer.Option("--ratio-test", help="For lpa, lca and hmm: test each k by the bootstrap.")
    ] = False,
    distance: Annotated[str | None, _option("euclidean, manhattan, gower...", "NAME")] = None,
    k: Annotated[
        str | None, typer.Option("--k", "-k", help="The number of states: 3, 2-8 or 3,5.", metavar="K")
    ] = None,
    labels: Annotated[str | None, _option("Names for the states, lowest first.", "A,B")] = None,
    id: Annotated[str | None, _option("The column that names each person.", "COLUMN")] = None,
    time: Annotated[str | None, _option("The column that orders a person's rows.", "COLUMN")] = None,
    weight: Annotated[str | None, _option("The column of survey weights.", "COLUMN")] = None,
    frequency: Annotated[str | None, _option("A column that counts identical rows.", "COLUMN")] = None,
    standardize: Annotated[str | None, _option("global, time, range, person or none.", "HOW")] = None,
    missing: Annotated[str | None, _option("available, drop, median or error.", "HOW")] = None,
    state: Annotated[str | None, _option("Known states, in long data.", "COLUMN")] = None,
    sequence_columns: Annotated[
        str | None, _option("Known states, in wide data: a list, or FIRST:LAST.", "A,B")
    ] = None,
    trajectory_method: Annotated[str | None, _option("pam, ward.D2...", "NAME")] = None,
    dissimilarity: Annotated[str | None, _option("hamming, lcs, om...", "NAME")] = None,
    trajectory_k: Annotated[str | None, _option("The number of trajectories.", "K")] = None,
    outcomes: Annotated[str | None, _option("Also compare these columns between clusters.", "A,B")] = None,
    covariates: Annotated[str | None, _option("Also predict the clusters from these.", "A,B")] = None,
    reference: Annotated[int, _option("The cluster that their odds are against.", "N")] = 1,
    profile: Annotated[
        bool, typer.Option("--profile", help="Also profile the clusters on all else.")
    ] = False,
    compare: Annotated[str | None, _option("Also set the solutions for these k side by side.", "K")] = None,
    short_form: Annotated[
        int | None, _option("Also find this many questions that give the states.", "N")
    ] = None,
    track: Annotated[
        Path | None, _option("Compare the file with this saved model, not fit it.", "FILE")
    ] = None,
    rename: Annotated[
        str | None, _option("With --track: the model's names for columns.", "MODEL=FILE,...")
    ] = None,
    by: Annotated[
        str | None, _option("Groups, waves or markets, for --outcomes, --profile or --track.", "COLUMN")
    ] = None,
    evidence: Annotated[str | None, _option("none, standard (the default) or thorough.", "LEVEL")] = None,
    seed: Annotated[int | None, _option("By default 0.", "N")] = None,
    missing_values: Annotated[str | None, _option("Codes that mean no answer.", "-99,-1")] = None,
    valid_values: Annotated[str | None, _option("Odd codes that are real answers.", "9,99")] = None,
    sheet: Annotated[str | None, _option("A workbook's sheet.", "NAME")] = None,
    encoding: Annotated[str | None, _option("Of a text file, such as cp1252.", "NAME")] = None,
    separator: Annotated[str | None, _option("Of a text file: one character, or tab.", ";")] = None,
    header_row: Annotated[int | None, _option("The row of column names; 0 for none.", "N")] = None,
    decimal: Annotated[str | None, _option("The decimal mark, where the file leaves it open.", ".|,")] = None,
    date_order: Annotated[str | None, _option("dmy or mdy, where the file leaves it open.", "ORDER")] = None,
    corrections: Annotated[
        Path | None, _option("How to read columns and questions: a dataset's PATCH, as JSON.", "FILE")
    ] = None,
    format: Annotated[Literal["csv", "xlsx", "parquet", "sav"], typer.Option(help="Of the tables.")] = "csv",
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    client: Annotated[
        bool, typer.Option("--client", help="Also write a report and a workbook to send on.")
    ] = False,
) -> None:
    """Analyse a file with no server: result.json, the tables and report.html."""
    if report or client:
        context.with_resource(engine.started_apart())
    with quick_imports():
        from clusterwise import local
        from clusterwise.analyses.base import Inputs
        from clusterwise.intake import ReadOptions

    reading = {
        "missing_values": missing_values,
        "valid_values": valid_values,
        "sheet": sheet,
        "encoding": encoding,
        "separator": separator,
        "header_row": header_row,
        "decimal": decimal,
        "date_order": date_order,
    }
    with local.refusing(reading):
        options = ReadOptions.model_validate(reading)
    table, notes = (
        local.read_file(file, options, _read_spec(corrections) if corrections else None)
        if file
        else (None, [])
    )
    columns = table.cells.columns if table else []
    given = {
        "kind": kind,
        "seed": seed,
        "evidence": evidence,
        "data.variables": _columns(variables, columns),
        "data.id": id,
        "data.time": time,
        "weight" if track else "data.weight": weight,
        "columns": _pairs(rename),
        "by": None if outcomes or profile else by,
        "data.standardize": standardize,
        "data.missing": missing,
        "data.state": state,
        "data.sequence_columns": _columns(sequence_columns, columns),
        "states.method": method,
        "frequency" if track else "data.frequency": frequency,
        "states.covariates": _columns(model_covariates, columns),
        "states.ratio_test": ratio_test or None,
        "states.model": model,
        "states.distance": distance,
        "states.k": _counts(k, "--k"),
        "states.labels": _columns(labels, []),
        "trajectories.method": trajectory_method,
        "trajectories.dissimilarity": dissimilarity,
        "trajectories.k": _counts(trajectory_k, "--trajectory-k"),
    }
    parsed = local.parse_local_spec(
        _overridden(_read_spec(spec) if spec else {}, given), has_model=bool(track)
    )
    saved = local.read_model(track) if track else None
    if table is None and hasattr(parsed, "dataset_id"):
        raise InputError("Name the file to analyse: clusterwise run FILE --out DIR.")
    related = {"outcomes": _columns(outcomes, columns), "covariates": _columns(covariates, columns)}
    related = {field: names for field, names in related.items() if names}
    for field, names in (related | {"by": [by] if by else []}).items():
        if table:
            for name in table.expand(names or []):
                table.column(name, field)
    follow_ups: dict[str, dict[str, Any]] = {"profile": {"by": by}} if profile else {}
    if related:
        follow_ups["outcomes"] = {**related, "by": by if outcomes else None, "reference": reference}
    if counts := _counts(compare, "--compare"):
        follow_ups["comparison"] = {"kind": "comparison"} | ({} if counts == "auto" else {"k": counts})
    if short_form is not None:
        follow_ups["short_form"] = {"kind": "short_form", "items": short_form}
    for note in notes:
        typer.echo(_printable(f"Note: {note}"), err=True)

    try:
        out.mkdir(parents=True, exist_ok=True)  # before the wait, not after it
        with _progress_bar() as listener:
            finished = local.run_spec(parsed, Inputs(table, model=saved), listener, file)
        typer.echo(_printable(repr(finished)))
        chapters = []
        try:
            for folder, follow_up in follow_ups.items():
                done = finished.follow(follow_up)
                typer.echo(_printable(f"\n{done!r}"))
                chapters += [done] if done.spec.chapter else []
                files = done.save(out / folder, format, report and not done.spec.chapter)
                typer.echo(f"\nWrote {len(files)} files to {out / folder}.")
        finally:  # a follow-up that is refused must not cost the fit
            files = finished.save(out, format, report, client, chapters)
            typer.echo(
                f"\nWrote {len(files)} files to {out}." + (f" Start with {files[-1]}." if report else "")
            )
    except OSError as error:
        raise InputError(f"{error.filename or out} cannot be written: {error.strerror}.") from None


def _read_spec(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f'{path} must hold one JSON object, such as {{"kind": "states"}}.')
    return document


def _overridden(document: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    for path, value in given.items():
        if value is None:
            continue
        part, _, name = path.rpartition(".")
        if part and document.get(part) is None:
            document[part] = {}
        target = document[part] if part else document
        if not isinstance(target, dict):
            raise InputError(f"The spec's {part} is not one set of options, so set {path} in the spec.", path)
        target[name] = value
    return document


def _columns(text: str | None, columns: list[str]) -> list[str] | None:
    """Names between commas, where FIRST:LAST stands for a run of columns."""
    if text is None:
        return None
    names = []
    for name in [text] if text in columns else filter(None, map(str.strip, text.split(","))):
        first, _, last = name.partition(":")
        is_run = name not in columns and first in columns and last in columns
        names += columns[columns.index(first) : columns.index(last) + 1] if is_run else [name]
    return names


def _pairs(text: str | None) -> dict[str, str] | None:
    pairs = [entry.partition("=") for entry in _columns(text, []) or []]
    if not all(own and other for own, _, other in pairs):
        raise InputError("--rename takes pairs such as q1=q1_w2,q2=q2_w2, with the model's name first.")
    return {own.strip(): other.strip() for own, _, other in pairs} or None


def _counts(text: str | None, option: str) -> int | list[int] | str | None:
    if text is None or text == "auto":
        return text
    if span := re.fullmatch(r"\s*(\d{1,3})\s*(?:[-:–]|\.\.)\s*(\d{1,3})\s*", text):
        return list(range(int(span[1]), int(span[2]) + 1))
    try:
        counts = [int(count) for count in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes auto, a number, a range like 2-8 or a list like 3,5.") from None
    return counts if len(counts) > 1 else counts[0]


def _printable(text: str) -> str:
    """Names from a file must not reach the terminal as escape sequences."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Where there is no terminal to redraw, each stage gets a line."""
    lock, stages, is_terminal = threading.Lock(), [""], sys.stderr.isatty()
    with typer.progressbar(
        length=_BAR_STEPS, file=sys.stderr, hidden=not is_terminal, show_eta=False, item_show_func=lambda s: s
    ) as bar:

        def listen(done: float, stage: str) -> None:
            with lock:
                if stage not in stages and not is_terminal:
                    stages.append(stage)
                    typer.echo(f"{done:4.0%} {stage}", err=True)
                bar.current_item = stage  # type: ignore[assignment]
                bar.update(max(int(done * _BAR_STEPS) - bar.pos, 0))

        yield listen
        listen(1, "")
