"""From files as people keep them to sequences."""

import polars as pl
import pytest

from clusterwise.errors import InputError

LONG = {"id": "id", "time": "wave", "state": "state"}


def words(analysis):
    rows = analysis.tables["sequences"].drop("trajectory").rows()
    return {row[0]: "".join(filter(None, row[1:])).replace("(missing)", "?") for row in rows}


def lengthwise(frame):
    return frame.unpivot(index="id", variable_name="wave", value_name="state").drop_nulls()


def at_times(times):
    """Person a goes through the states in order, and the rows come last time first."""
    rows = [(who, time, "ABC"[t] if who == "a" else "A") for t, time in enumerate(times) for who in "ab"]
    return pl.DataFrame(rows[::-1], ["id", "wave", "state"], orient="row")


@pytest.mark.parametrize(
    "times",
    [
        ["-1", "2.5", "10"],
        ["W2", "w10", "W 11"],
        ["2023-12-31", "2024-01-15", "2024-10-01"],
        ["31/12/2023", "15/01/2024", "01/10/2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["day -14", "day -7", "day 0"],
        ["2019-2020", "2020-2021", "2021-2022"],
    ],
)
def test_times_order_themselves(fit, times):
    assert words(fit(at_times(times), LONG)) == {"a": "ABC", "b": "AAA"}


@pytest.mark.parametrize(
    "times",
    [
        ["pre", "mid", "post"],
        ["W1Y1", "W2Y1", "W1Y2"],
        ["W1", "W01", "W2"],
        ["0.25y", "0.5y", "0.75y"],
        ["11.2023", "12.2023", "1.2024"],
    ],
)
def test_other_times_need_their_order(submit, fit, times):
    with pytest.raises(InputError, match="time_order"):
        submit(at_times(times), LONG)
    with pytest.raises(InputError, match=f"lacks '{times[2]}'"):
        submit(at_times(times), LONG | {"time_order": times[:2]})
    assert words(fit(at_times(times), LONG | {"time_order": [*times, "later"]}))["a"] == "ABC"


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(
    ("gaps", "skipper", "latecomer"),
    [("state", "A??B", "?B?A"), ("carry", "AAAB", "?BBA"), ("close", "AB", "BA"), ("drop", None, None)],
)
def test_gap_rules(fit, wide, is_long, gaps, skipper, latecomer):
    frame, data = wide(["AABB", "BB..", "A..B", ".B.A"], gaps=gaps)
    analysis = fit(lengthwise(frame), LONG | {"gaps": gaps}) if is_long else fit(frame, data)
    found = words(analysis)
    assert [found.get(f"p{n}") for n in (1, 2, 3, 4)] == ["AABB", "BB", skipper, latecomer]
    subjects = analysis.tables["subjects"]
    if gaps == "drop":
        assert subjects["excluded"].to_list() == [None, None, *["a gap in the sequence"] * 2]
    else:
        assert subjects["n_gaps"].to_list() == [0, 0, 2, 2]


def test_gaps_can_be_an_error_but_an_early_end_is_none(submit, wide):
    submit(*wide(["AAB", "B.."], gaps="error"))
    with pytest.raises(InputError, match="'p2' has no state at 't2'"):
        submit(*wide(["AAB", "B.A"], gaps="error"))


def test_times_that_nobody_shares_need_closing(submit, fit):
    rows = [(f"p{n}", f"2024-0{t + 1}-{n + 10}", "AB"[n % 2 * t % 2]) for n in range(8) for t in range(3)]
    frame = pl.DataFrame(rows, ["id", "wave", "state"], orient="row")
    with pytest.raises(InputError, match="gaps to close"):
        submit(frame, LONG)
    assert set(words(fit(frame, LONG | {"gaps": "close"})).values()) == {"AAA", "ABA"}


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        ("10,2.0\n2,0\n", ["0", "2", "10"]),
        ("Agree,Disagree\nStrongly agree,Neutral\nStrongly disagree,Agree\n", None),
        ("school,FE\nemployment,School \nschool,FE\n", ["employment", "FE", "school"]),
        ("01,01\n02,1A\n02,1B\n", ["01", "02", "1A", "1B"]),
        ("None,None\nLow,Quit\nHigh,Moved\nMedium,Low\n", ["None", "Low", "Medium", "High", "Moved", "Quit"]),
    ],
)
def test_states_keep_their_natural_order_across_columns(fit, cells, states):
    found = fit("a,b\n" + cells, {"sequence_columns": ["a", "b"]}).result.trajectories.states
    assert found == (states or ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def test_everyone_is_accounted_for(fit):
    csv = """id,wave,state,w,site
007,1,A,1,x
007,2,B,1,x
7,1,B,3,x
7,2,B,3,x
elsewhere,1,C,1,y
weightless,1,A,0,x
silent,1,,1,x
timeless,,A,1,x
,2,A,1,x
"""
    analysis = fit(csv, LONG | {"weight": "w", "where": {"site": "x"}})
    assert analysis.tables["subjects"].select("id", "excluded", "weight").rows() == [
        ("007", None, 1),
        ("7", None, 3),
        ("elsewhere", "filtered out by where", None),
        ("weightless", "weight of 0", None),
        ("silent", "no state at any time", None),
        ("timeless", "no time", None),
    ]
    result = analysis.result
    assert (result.n_used, result.trajectories.states, result.trajectories.shares) == (
        4,
        ["A", "B"],
        [0.25, 0.75],
    )
    assert "1 row with no id cannot be in a sequence: row 9." in result.warnings


@pytest.mark.parametrize(
    ("csv", "data", "message"),
    [
        (
            "id,wave,state\np1,1,A\np2,1,B\np2,1.0,A\np1,2,A\n",
            LONG,
            "'p2' has more than one row at time '1': rows 2, 3",
        ),
        (
            "id,a,b\np1,A,B\np2,B,B\np1,A,A\n",
            {"id": "id", "sequence_columns": ["a", "b"]},
            "'p1' is in rows 1, 3",
        ),
        (
            "id,wave,state,w\np1,1,A,1\np1,2,B,2\np2,1,A,1\n",
            LONG | {"weight": "w"},
            "changes between the rows of 'p1'",
        ),
        ("id,wave,state\np1,1,A\np1,2,B\n", LONG, "at least two people"),
        ("id,wave,state\np1,1,A\np2,1,B\n", LONG, "two times"),
        ("id,x,state\np1,1,A\np2,1,B\n", {"state": "state"}, r"data\.time"),
        ("a,b\nA,B\nA,B\n", {"sequence_columns": ["a", "b"]}, "different sequences: 1"),
        ("a,b\nA,B\nB,B\n", {"sequence_columns": ["a", "a"]}, "named twice"),
        (
            "a,b\n" + "".join(f"{n}.5,1\n" for n in range(60)),
            {"sequence_columns": ["a", "b"]},
            "measurements",
        ),
    ],
)
def test_refused_at_submission(submit, csv, data, message):
    with pytest.raises(InputError, match=message):
        submit(csv, data)


def test_the_one_column_of_words_that_changes_is_taken_for_the_states(fit):
    places, states = ["north", "south"], ["away", "home", "work"]
    rows = "".join(f"p{i},{t},{places[i % 2]},{states[i * t % 3]}\n" for i in range(9) for t in (1, 2, 3))
    assert fit("id,wave,place,doing\n" + rows, {}).result.trajectories.states == states
