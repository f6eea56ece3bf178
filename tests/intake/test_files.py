"""A file as people save it reads like the clean one, or is refused with the cause."""

import gzip
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from clusterwise.errors import InputError, LimitError
from clusterwise.intake import ReadLimits, ReadOptions, read_table, table_from_frame
from tests.intake.samples import CLEAN, FRAME, every_format, parquet, workbook, written, zipped

HEADER, BODY = CLEAN.split("\n", 1)
PANDAS = pd.DataFrame(FRAME.to_dict(as_series=False))  # to_pandas needs pyarrow, which the product does not


def read(content, filename=None, **options):
    return read_table(
        content.encode() if isinstance(content, str) else content, filename, ReadOptions(**options)
    )


def assert_is_the_clean_table(table):
    assert [(c.name, c.type) for c in table.columns if c.role in ("answer", "descriptor")] == [
        ("score", "number"),
        ("income", "number"),
        ("mood", "ordinal"),
        ("region", "category"),
    ]
    assert table.ids(table.usual("id")).to_list() == ["007", "12", "31", "44", "58"]
    np.testing.assert_array_equal(table.numbers("score"), [3.5, 4.25, -1.5, np.nan, 2.125])
    assert table.numbers("income").tolist() == [1200, 25000, 980, 1234567, 4300]
    assert table.numbers("mood").tolist() == [4, 2, 5, 3, 1]
    assert table.texts("region").to_list() == ["North", "South", "North", "East", "South"]


@pytest.mark.parametrize("name", every_format())
def test_every_format_is_known_by_its_content(name):
    assert_is_the_clean_table(read(every_format()[name], "misnamed.txt").table)


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
RESAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "semicolons and decimal commas": EUROPEAN,
    "dots between thousands": EUROPEAN.replace("1200", "1.200").replace("1234567", "1.234.567"),
    "commas between thousands": CLEAN.replace("1200", '"1,200"').replace("25000", '"25,000"'),
    "currency": CLEAN.replace("1200", '"$1,200.00"').replace("980", "$980"),
    "other minus signs": CLEAN.replace("-1.5", "−1.5"),
    "accounting": CLEAN.replace("-1.5", "(1.5)"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("North", '"North"'),
    "title": "Customer survey, spring\n\n" + CLEAN,
    "padded title": "Customer survey,,,,\nExported,2024-01-01,,,\n,,,,\n" + CLEAN,
    "comments": "# made by a script, on a Monday\n" + CLEAN,
    "blank rows": "\n\n" + CLEAN.replace("\n31", "\n,,,,\n\n31") + ",,,,\n \n",
    "margin": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "units": f"{HEADER}\n,(points),(EUR),,\n{BODY}",
    "no units": f"{HEADER}\n,-,-,,\n{BODY}",
    "full stop": CLEAN.replace("Disagree,South", "Disagree.,South."),
    "joined files": CLEAN.replace("\n31", f"\n{HEADER}\n31"),
    "total and source": CLEAN + "Total,8.375,1266047,,\n\nSource: our own survey\n",
    "missing spelled out": CLEAN.replace("44,,", "44,#N/A,"),
    "case and spaces": CLEAN.replace("Strongly agree,North", " STRONGLY  AGREE ,north\u00a0"),
    "full width": CLEAN.replace("4.25", "４.２５").replace(",Agree", ",Ａgree"),
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "pandas index": PANDAS.to_csv(),
    "r write.table": PANDAS.set_axis(range(1, 6)).to_csv(sep=" ", index_label=False, na_rep="NA", quoting=2),
    "wrapped json": json.dumps({"count": 5, "data": FRAME.to_dicts()}),
    "json columns": json.dumps(FRAME.to_dict(as_series=False)),
    "pandas json": PANDAS.to_json(),
    "pandas split": PANDAS.to_json(orient="split"),
    "workbook with a cover and a title": workbook(
        cover=[["Our survey"]],
        data=[[], [None, "Spring wave"], [], *([None, *row] for row in [FRAME.columns, *FRAME.rows()])],
    ),
}


@pytest.mark.parametrize("name", RESAVED)
def test_a_resaved_file_reads_like_the_clean_one(name):
    assert_is_the_clean_table(read(RESAVED[name]).table)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ('{"rows": [{"a": 9}], "missing_values": [9]}', "in the query"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("a,b\n1,2\n3,4,,,5\n6,7\n", "Line 3 has 5 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "quote on line 2"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', "quote on line 2"),
        ("<!DOCTYPE html><p>Sign in</p>", "not a table"),
        ('[{"a": 1},]', "line 1 column 11"),
        ('{"a": 1}\n{"a": }\n', "Line 2"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "`sheet`"),
        (gzip.compress(CLEAN.encode())[:40], "damaged"),
    ],
)
def test_a_refusal_names_the_cause(content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_quotes_inside_cells_are_text():
    table = read('size,note\n1,a 5" nail\n2,"two\nlines, ""quoted"""\n3,a 6" nail\n').table
    assert table.cells["note"].to_list() == ['a 5" nail', 'two\nlines, "quoted"', 'a 6" nail']


def test_repeated_and_empty_names_stay_apart():
    assert read("a,a,,a_2\n1,2,3,4\n").table.cells.columns == ["a", "a_3", "column_3", "a_2"]


def test_names_that_look_like_patterns_are_only_names():
    table = read("^a.*$,*,row,count\n1,x,1,u\n,,,\n2,y,2,v\n").table
    assert table.numbers("^a.*$_").tolist() == [1, 2]
    assert table.texts("*_").to_list() == ["x", "y"]


def test_one_column_of_decimal_commas():
    assert read("x\n1,5\n2,25\n3\n").table.numbers("x").tolist() == [1.5, 2.25, 3]


def test_a_file_with_no_header_loses_no_row():
    assert read("1.5,7\n2.5,3\n").table.n_rows == 2
    assert read("1.5,7\n2.5,3\n", header_row=1).table.cells.columns == ["1.5", "7"]


def test_short_rows_are_short_sequences():
    table = read("id,t1,t2,t3\n1,A\n2,A,B,B\n3,B,A\n").table
    assert table.texts("t3").to_list() == [None, "B", None]


def test_options_choose_the_sheet_the_member_and_the_encoding():
    book = workbook(first=[["a"], [1], [2]], second=[["b"], [0.1234567890123], [1e-12]])
    assert read(book, sheet="2").table.numbers("b").tolist() == [0.1234567890123, 1e-12]
    with pytest.raises(InputError, match="first, second"):
        read(book, sheet="third")
    assert read(zipped({"a.csv": "a\n1", "b.csv": "b\n1"}), sheet="b.csv").table.cells.columns == ["b"]
    assert read("año,x\nñ,1\n".encode("cp1252"), encoding="cp1252").table.cells.columns == ["año", "x"]
    with pytest.raises(InputError, match="encoding"):
        read("año,x\nñ,1\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_usual_encodings_need_no_option(encoding):
    table = read("name,price\nJosé Müller,€3\nFrançois,€4\nNuñez,€5\n".encode(encoding)).table
    assert (table.texts("name")[2], table.column("price").mean) == ("Nuñez", 4)


def test_qualtrics():
    ids = ["startDate", "status", "duration", "_recordId", "QID1", "QID2_1", "QID2_2", "panel"]
    upload = read(
        "StartDate,Status,Duration (in seconds),ResponseId,Q1,Q2_1,Q2_2,panel\n\n"
        "Début,Type,Durée,Réponse,How <b>good</b> was it?,Pets - Cat,Pets - Dog,panel\n"
        + ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ids)
        + "\n2024-01-01 10:00:00,0,40,R_1,4,1,-99,3\n2024-01-01 11:00:00,1,50,R_2,-99,-99,1,4\n"
    )
    table = upload.table
    assert [c.name for c in table.columns if c.role == "answer"] == ["Q1", "Q2_1", "Q2_2"]
    assert (table.usual("id"), table.usual("time"), table.column("Q1").label) == (
        "ResponseId",
        None,
        "How good was it?",
    )
    np.testing.assert_array_equal(table.numbers("Q1"), [4, np.nan])
    assert table.numbers("Q2_1").tolist() == [1, 0]
    assert "Read as a Qualtrics export with 3 header rows." in upload.notes
    assert any(note.startswith("1 rows are previews or tests") for note in upload.notes)


def test_surveymonkey():
    table = read(
        "Respondent ID,Collector ID,Do you cook?,Rate these,,\n,,Response,Soup,Fish,Pie\n"
        "11,5,Yes,Very satisfied,Somewhat dissatisfied,Not sure\n12,5,No,Very dissatisfied,Somewhat satisfied,Neutral\n"
    ).table
    answers = [c.name for c in table.columns if c.role == "answer"]
    assert answers == ["Do you cook?", "Rate these [Soup]", "Rate these [Fish]", "Rate these [Pie]"]
    np.testing.assert_array_equal(
        [table.numbers(name) for name in answers[1:]], [[5, 1], [2, 4], [np.nan, 3]]
    )


def test_spss_labels_and_user_missing_codes():
    frame = pl.DataFrame({"id": [1.0, 2, 3], "q": [1.0, 4, 9], "sex": [1.0, 2, 1], "pay": [10.5, 9998, 30]})
    labels = {
        "q": {1: "Fully agree", 2: "Agree", 3: "Disagree", 4: "Fully disagree", 9: "Don't know"},
        "sex": {1: "f", 2: "m"},
    }
    missing = {"pay": [{"lo": 9000, "hi": 9999}]}
    table = read(
        written(pyreadstat.write_sav, frame, variable_value_labels=labels, missing_ranges=missing)
    ).table
    assert [c.type for c in table.columns] == ["text", "ordinal", "category", "number"]
    assert table.ids("id").to_list() == ["1", "2", "3"]
    np.testing.assert_array_equal(table.numbers("q"), [1, 4, np.nan])
    assert (table.column("q").number(" agree"), table.texts("sex").to_list()) == (2, ["f", "m", "f"])
    assert table.column("pay").mean == 20.25


def test_a_labelled_code_in_another_language_is_no_answer():
    frame = pl.DataFrame(dict.fromkeys("abc", (1.0, 2, 3, 4, 9)))
    labels = {name: {1: "nie", 2: "selten", 3: "oft", 4: "immer", 9: "Frage nicht gezeigt"} for name in "abc"}
    content = written(pyreadstat.write_sav, frame, variable_value_labels=labels)
    column = read(content).table.column("a")
    assert (column.levels, column.mean) == (["nie", "selten", "oft", "immer"], 2.5)
    assert read(content, valid_values="9").table.numbers("a")[-1] == 9


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(b"a\n" + b"1\n" * 10**6), "upload size"),
        (zipped({"a.csv": b"a\n" + b"1\n" * 10**6}), "upload size"),
        (parquet(pl.DataFrame({"a": ["x" * 5000] * 50})), "upload size"),
        (b"a\n" + b"1\n" * 51, "50 rows"),
        (b"a\n" + b"1\n" * 5000, "50 rows"),
        (parquet(pl.DataFrame({"a": [1] * 51})), "50 rows"),
        (b"a,b,c,d,e,f\n1,2,3,4,5,6\n", "5 columns"),
        (json.dumps([{f"c{n}": 1} for n in range(6)]).encode(), "5 columns"),
        (b'[{"a":' + b"[" * 9 + b"]" * 9 + b"}]", "depth"),
        (b"[" * 50_000, "depth"),
    ],
    ids=range(10),
)
def test_limits(content, words):
    with pytest.raises(LimitError, match=words):
        read_table(
            content, limits=ReadLimits(max_bytes=100_000, max_rows=50, max_columns=5, max_json_depth=8)
        )


def test_frames():
    assert_is_the_clean_table(table_from_frame(FRAME))
    assert_is_the_clean_table(table_from_frame(PANDAS.set_index("id")))
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["tall", "short", None], ["short", "tall"], ordered=True),
            "mixed": [1, "2,5", None],
            "count": pd.array([1, None, 3], dtype="Int64"),
            "when": pd.to_datetime(["1970-01-02", None, "1970-01-01"]).tz_localize("UTC"),
            "born": [date(1970, 1, 2), None, date(1970, 1, 1)],
        }
    )
    table = table_from_frame(frame)
    values = [table.numbers(name) for name in frame]
    expected = [[2, 1, np.nan], [1, 2.5, np.nan], [1, np.nan, 3], [86400, np.nan, 0], [86400, np.nan, 0]]
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "věk;odpověď\n31;určitě ano\n45;spíše ne\n"),
        ("cp1250", "płeć;ocena\nmężczyzna;zgadzam się\n"),
        ("cp1252", "año;opinión\n31;más o menos\n"),
        ("cp1252", "item;price\n1;£5\n2;£7\n"),
        ("cp1251", "возраст;ответ\n31;согласен\n"),
    ],
)
def test_code_pages_are_told_apart(encoding, text):
    assert read(text.encode(encoding)).table.cells.equals(read(text).table.cells)


def test_dots_in_a_semicolon_file_need_the_decimal_mark():
    text = "id;pay\n1;950\n2;1.200\n"
    with pytest.raises(InputError, match="decimal"):
        read(text).table.numbers("pay")
    assert read(text, decimal=",").table.numbers("pay").tolist() == [950, 1200]


def test_a_title_of_two_cells_is_no_header():
    rows = "Yes;No;No\nNo;Yes;No\n" * 5
    assert read("Our survey;May;\nbus;car;tram\n" + rows).table.cells.columns == ["bus", "car", "tram"]
    assert read("bus;car;\nYes;No;Maybe\n" + rows).table.n_rows == 11


def test_lengths_of_time_are_seconds():
    seconds = [303.0, 96003.0]
    spss = written(pyreadstat.write_sav, pl.DataFrame({"took": seconds}), variable_format={"took": "TIME8"})
    excel = workbook(data=[["took"], *([timedelta(seconds=each)] for each in seconds)])
    assert [read(content).table.numbers("took").tolist() for content in (spss, excel)] == [seconds] * 2


def test_statas_months_and_single_precision():
    frame = pd.DataFrame(
        {"x": np.float32([0.1, 99.9]), "month": pd.to_datetime(["2020-02-01", "1959-12-01"])}
    )
    content = written(pd.DataFrame.to_stata, frame, convert_dates={"month": "tm"}, write_index=False)
    table = read(content, missing_values="99.9").table
    assert (table.column("x").mean, table.texts("month").to_list()) == (0.1, ["2020-02-01", "1959-12-01"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"%PDF-1.7\n", "a PDF.*CSV"),
        (zipped({"word/document.xml": "<w/>", "[Content_Types].xml": ""}), "a Word.*CSV"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), r"an R data file.*write\.csv"),
    ],
)
def test_a_file_that_is_no_table_is_named(content, words):
    with pytest.raises(InputError, match=words):
        read_table(content, limits=ReadLimits(max_bytes=2**50))


def test_a_header_alone_says_what_to_send():
    assert "a header but no rows" in read("id,score\n").notes[0]


@pytest.mark.parametrize(
    ("wording", "n_versions"),
    [("Do you walk?,Do you ride?,Do you swim?", 3), ("I often walk,I often ride,I often swim", 1)],
)
def test_wording_over_answers_in_words_is_no_respondent(wording, n_versions):
    table = read("a,b,c\n" + (wording + "\nYes,No,No\nNo,Yes,Yes" * 12 + "\n") * n_versions).table
    assert (table.n_rows, [c.label for c in table.columns]) == (24 * n_versions, wording.split(","))
