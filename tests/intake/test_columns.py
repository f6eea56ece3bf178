"""Types, roles, scales and suspect codes."""

import math
import random
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from clusterwise.errors import InputError
from clusterwise.intake import ReadOptions, read_table
from clusterwise.table.reading import Reading, once_for_each_cell


def upload(separator=",", options=None, **columns):
    frame = pl.DataFrame(
        {name: [None if c is None else str(c) for c in cells] for name, cells in columns.items()}
    )
    return read_table(frame.write_csv(separator=separator).encode(), options=ReadOptions(**options or {}))


def table(separator=",", options=None, **columns):
    return upload(separator, options, **columns).table


READINGS = [
    Reading(name="x", type="number"),
    Reading(name="x", type="number", decimal=",", missing_values=["-99", "skip"]),
    Reading(name="x", type="number", decimal="either", missing_ranges=[(900, 2000)], valid_values=["1234"]),
    Reading(name="x", type="ordinal", levels=["Low", "High"], codes=[1, 2], aliases={"top": "High"}),
    Reading(name="x", type="category", levels=["1", "Low"], missing_values=["-99"]),
    Reading(name="x", type="text", missing_values=["skip"]),
    Reading(name="x", type="datetime", date_formats=["%d/%m/%Y", "%d/%m/%y"]),
]
ODD_CELLS = [
    None,
    "",
    " ",
    "NA",
    "nan",
    "inf",
    "-99",
    "-99.0",
    "Skip",
    " low ",
    "TOP",
    "1,234",
    "1.234",
    "1234",
    "true",
]
ODD_CELLS += ["2024-02-30", "2024-02-03", "2024-2-3", "2024-02-03T10:00:00+02:00", "03/02/2024", "03/02/24"]


@pytest.mark.parametrize("reading", READINGS, ids=lambda reading: reading.type)
def test_a_whole_column_reads_as_its_cells_do(reading):
    def scalar(cell):
        try:
            return reading.number(cell)
        except InputError:
            return None

    rng = random.Random(1)
    noise = ["".join(rng.choices("0112345.,.,-+e $", k=rng.randint(1, 7))) for _ in range(3000)]
    columns = [
        ODD_CELLS + noise,
        ["2024-01-01", *ODD_CELLS],
        ["01/01/2024", *ODD_CELLS],
        [1.0, 2.5, -99.0, None, math.nan],
    ]
    for cells in [*columns, [1, 2, -99, None], [True, False, None], [None, None]]:
        series = pl.Series("x", cells)
        assert reading.texts(series).to_list() == [reading.text(cell) for cell in cells]
        assert list(map(repr, reading.values(series))) == [repr(scalar(cell)) for cell in cells]


def test_a_stored_reading_reads_a_new_respondent():
    columns = table(
        options={"missing_values": "-99"},
        q=["Agree", "Disagree", "Strongly agree"],
        x=["1,5", "2,25", "-99"],
        group=["1", "b", "b"],
        owns=["Yes", "No", "No"],
    ).columns
    q, x, group, owns = (Reading.model_validate_json(c.reading().model_dump_json()) for c in columns)
    cells = [" agree ", 2, "1.0", "Neither agree nor disagree", "Don't know", -99.0, None]
    np.testing.assert_array_equal([q.number(cell) for cell in cells], [4, 2, 1, 3, np.nan, np.nan, np.nan])
    assert [x.number(cell) for cell in (1.234, "1,234", "2.5", True)] == [1.234, 1.234, 2.5, 1]
    assert [group.text(cell) for cell in (1, 1.0, "1", "B ", "007")] == ["1", "1", "1", "b", "007"]
    assert [owns.text(cell) for cell in (True, False)] == ["Yes", "No"]
    with pytest.raises(InputError, match=r"'q' holds '7'.*Strongly disagree"):
        q.number(7)


def test_a_copied_reading_forgets_the_old_one():
    reading = Reading(name="x", type="number")
    assert reading.number(9) == 9
    assert math.isnan(reading.model_copy(update={"missing_values": ["9"]}).number(9))


@pytest.mark.parametrize(
    ("names", "purposes", "answers"),
    [
        ("user_id course_id sequence_position views", ("user_id", "sequence_position", None), "views"),
        ("student week weight paid", ("student", "week", "weight"), "paid"),
        (
            "RespondentID Wave year time_spent weight_kg",
            ("RespondentID", "Wave", None),
            "time_spent weight_kg",
        ),
        ("id_1 valid created_at", (None, None, None), "id_1 valid"),
    ],
)
def test_roles_follow_the_usual_names(names, purposes, answers):
    read = table(**dict.fromkeys(names.split(), (1, 2, 3)))
    assert tuple(map(read.usual, ("id", "time", "weight"))) == purposes
    assert [c.name for c in read.columns if c.role == "answer"] == answers.split()


def test_a_question_called_student_is_no_id():
    assert table(student=["yes", "no"], x=[1, 2]).usual("id") is None


@pytest.mark.parametrize(
    ("words", "codes"),
    [
        ("Never|Always|Sometimes|Rarely", [1, 5, 3, 2]),
        ("Strongly agree|Somewhat agree|Neither agree nor disagree|Strongly disagree", [5, 4, 3, 1]),
        ("Strongly agree|Agree|Somewhat agree|Somewhat disagree|Neutral", [7, 6, 5, 3, 4]),
        ("Extremely satisfied|Somewhat dissatisfied|Extremely dissatisfied", [5, 2, 1]),
        ("Not at all important|Very important|Extremely important", [1, 4, 5]),
        ("Very favourable|Somewhat unfavourable", [5, 2]),
        ("strongly_agree|disagree", [5, 2]),
        ("1 - Not at all|2|4|7 - Very much", [1, 2, 4, 7]),
        ("TRUE|false", [1, 0]),
        ("None|Low|High", [1, 2, 4]),
    ],
)
def test_word_scales(words, codes):
    read = table(q=words.split("|"))
    assert (read.column("q").type, read.numbers("q").tolist()) == ("ordinal", codes)


@pytest.mark.parametrize(
    "words", ["Critical|Useful|Irrelevant", "Yes|No", "2 years|3 months|9 days", "Active|Average|Low"]
)
def test_other_words_have_no_order(words):
    assert table(q=words.split("|")).column("q").type == "category"


def test_items_of_a_grid_share_their_scale_and_grids_keep_their_own():
    four = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    read = table(a_1=four * 20, a_2=[*four[1:], "Neutral"] * 20, b_1=four * 20, b_2=four[2:] * 40)
    assert [column.number("Agree") for column in read.columns] == [4, 4, 3, 3]


def test_a_code_among_words_does_not_hide_the_scale():
    cells = ["Agree", "Disagree", "Strongly agree", "-99"]
    assert table(options={"missing_values": "-99"}, q=cells).column("q").mean == pytest.approx(11 / 3)
    with pytest.raises(InputError, match=r"holds -99.*missing_values"):
        table(q=cells).numbers("q")


def test_a_long_table_is_described_like_a_short_one():
    short = {
        "q": ["Agree", "disagree", None],
        "x": ["1,5", "NA", "2"],
        "c": ["a", "A", "b"],
        "d": ["1 Mar 2024"] * 3,
    }
    long = table(**{name: cells * 7000 for name, cells in short.items()})
    brief = table(**{name: cells * 20 for name, cells in short.items()})
    for few, many in zip(brief.columns, long.columns, strict=True):
        assert (many.reading(), many.n_valid, many.mean) == (few.reading(), 350 * few.n_valid, few.mean)


def test_a_state_is_spelled_alike_in_all_columns():
    read = table(t1=["Work", "Work", "school"], t2=["WORK ", "School", "School"])
    assert [column.levels for column in read.columns] == [["School", "Work"]] * 2


FIVE = [1, 2, 3, 4, 5] * 8


@pytest.mark.parametrize(
    ("values", "suspects"),
    [
        ([*FIVE, -99], [-99]),
        ([*FIVE, -1, -2], [-2, -1]),
        ([*FIVE, -3], [-3]),
        ([*FIVE, -5], [-5]),
        ([*FIVE, 9], [9]),
        ([*FIVE, 8, 9], [8, 9]),
        ([*FIVE, 6, 7, 9], [9]),
        ([1, 2, 3, 4, -1], [-1]),
        ([3, 4, 5, 4, 999], [999]),
        ([*range(11), 88, 98], [88, 98]),
        ([0, 1, 2, 3, 4, -1], [-1]),
        ([0, 1, 2, 3] * 5 + [9], [9]),
        ([0, 1, 2, 3, -9], [-9]),
        ([-2, -1, 0, 1, 2, 99], [99]),
        ([-3, -2, -1, 0, 1, 2, 3, -9, 9], [-9, 9]),
        ([23.5, 41, 67, -999], [-999]),
        (FIVE, []),
        (range(1, 10), []),
        (range(-3, 4), []),
        (range(-5, 6), []),
        (range(-2, 6), []),
        ([-1, 0, 1, 2, 3], []),
        ([-1, 0, 1], []),
        ([-2, -1, 1, 2], []),
        ([-3, -1, 1, 3], []),
        ([0] * 40 + [1] * 25 + [2] * 12 + [3] * 6 + [4] * 3 + [5, 6, 9], []),
        ([0, 1, 2, 3, 4, 5, 12, 40, 99], []),
        ([1, 2, 8, 9], []),
        ([1, 2, 9, 10, 11], []),
    ],
)
def test_suspect_codes(values, suspects):
    assert table(q=values).column("q").suspect_codes == suspects


def test_simulated_counts_are_seldom_suspect():
    rng = np.random.default_rng(0)
    counts = {f"c{n}": rng.negative_binomial(rng.integers(1, 5), 0.6, 300) for n in range(100)}
    assert sum(bool(column.suspect_codes) for column in table(**counts).columns) <= 1


def test_a_suspect_code_blocks_the_column_until_it_is_explained():
    with pytest.raises(InputError, match=r"'q' holds 9.*missing_values=9"):
        table(q=[*FIVE, 9]).numbers("q")
    assert table(options={"missing_values": "9"}, q=[*FIVE, 9]).column("q").mean == 3
    assert table(options={"valid_values": "9"}, q=[*FIVE, 9]).numbers("q")[-1] == 9


def test_a_stray_word_does_not_take_a_column_out_of_the_analysis_unseen():
    read = table(x=[1.5, 2, "tree", 4, 5])
    assert read.column("x").type == "number"
    with pytest.raises(InputError, match=r"'tree'.*row 3.*missing_values"):
        read.numbers("x")


def test_lists_of_choices_are_no_decimals():
    assert table(q=["1", "2", "1,2", "2,3", "1,2,3"]).numbers("q [3]").tolist() == [0, 0, 0, 1, 1]


def test_percentages_beside_shares_are_not_guessed():
    assert table(x=["45%", "7,5 %", "0"]).numbers("x").tolist() == [45, 7.5, 0]
    with pytest.raises(InputError, match=r"45% and 0\.3"):
        table(x=["45%", "0.3"]).numbers("x")


def test_unclear_thousands_need_the_decimal_mark():
    cells = ["1,234", "2,500", "3"]
    with pytest.raises(InputError, match=r"1,234.*`decimal`"):
        table(x=cells).numbers("x")
    assert table(options={"decimal": ","}, x=cells).numbers("x").tolist() == [1.234, 2.5, 3]
    assert table(options={"decimal": "."}, x=cells).numbers("x").tolist() == [1234, 2500, 3]
    assert table(";", x=cells, y=["0,5", "1", "2"]).numbers("x").tolist() == [1.234, 2.5, 3]
    assert table(x=["1.234", "2.500"], y=["0,5", "1"]).numbers("x").tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01", "2024-03-15 00:00:00"],
        ["01/03/2024", "15/03/2024"],
        ["3/1/24 0:00", "3/15/24 12:00 AM"],
        ["01.03.2024", "15.03.2024"],
        ["1 Mar 2024", "March 15, 2024"],
        ["2024-03-01T02:00:00+02:00", "2024/03/15"],
    ],
)
def test_dates(cells):
    expected = [datetime(2024, 3, day, tzinfo=UTC).timestamp() for day in (1, 15)]
    assert table(when=cells).numbers("when").tolist() == expected


def test_unclear_dates_need_their_order():
    cells = ["01/02/2024", "02/01/2024"]
    with pytest.raises(InputError, match="date_order"):
        table(when=cells).numbers("when")
    assert table(options={"date_order": "mdy"}, when=cells).texts("when").to_list() == [
        "2024-01-02",
        "2024-02-01",
    ]


def test_straight_liners_are_named():
    items = {
        f"q{n}": [3, 1 + n % 5, 1 + (n + 1) % 5, 5 - n % 2, 3 if n < 2 else None, 1, 2] for n in range(6)
    }
    items["q0"][-2:] = [2, 1]
    lined = upload(id=list("abcdefg"), **items).preview.straight_lining
    assert (lined.n_rows, lined.ids) == (1, ["a"])


def test_posted_cells_that_python_holds_equal_are_read_apart():
    text = once_for_each_cell(Reading(name="x", type="category").text)
    assert [text(cell) for cell in (1, True, 1.0, [1], 1)] == ["1", "true", "1", "[1]", "1"]
