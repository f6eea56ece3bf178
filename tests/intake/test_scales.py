"""A scale's order comes from its parts, or is not guessed."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

from clusterwise.intake import read_table
from tests.intake.samples import written
from tests.intake.test_columns import table

ORDERED = """
Never|Now and then|Half the time|Most of the time|All the time
Not at all worried|Not too worried|Fairly worried|Very worried
Certainly would not switch|Probably would not switch|May or may not switch|Probably would switch|Certainly would switch
Much lower|A little lower|No change|A little higher|Much higher
Awful|Poor|Below average|Average|Above average|Excellent
Very unsafe|Somewhat unsafe|Somewhat safe|Very safe
Disagree strongly|Disagree a little|Neither agree nor disagree|Agree a little|Agree strongly
Not difficult at all|Somewhat difficult|Very difficult|Extremely difficult
Not at all|Not very much|A fair amount|A great deal
No pain|Mild pain|Moderate pain|Severe pain
No, not at all rude|Yes, somewhat rude|Yes, very rude
Far too little|Too little|About right|Too much|Far too much
Never|Less than once a month|2-3 times a month|Once a week|Several times a week|Daily
Under 18|18-24|25-34|65+
alle 18|18–29|30–59|yli 60
Less than $40k|$40-75k|$125k or more
Less than 6 months|6 months to 1 year|1-2 years|More than 2 years
0|1-2|3-5|More than 5
Not at all|2|3|4|Very much
Never|2|Sometimes|4|Always
Not at all likely|1|2|3|4|5|6|7|8|9|Extremely likely
Hate it -2|-1|0|+1|Adore it +2
1 stimme nicht zu|2|3|4|5 stimme zu
(Not at all) 1|2|3|(Very much) 4
(1) No goals|(2)|(3)|(4) Clear goals
Disagree (1)|Somewhat disagree (2)|Somewhat agree (8)|Agree (3)
"""
UNORDERED = """
Very liberal|Liberal|Moderate|Conservative|Very conservative
Not important|Slightly important|Neutral|Important|Very important
I don't do this|Not at all comfortable|Somewhat comfortable|Very comfortable
Never married|Married|Divorced
Yes|No|Not yet
Group 1|Group 2|Group 3
selten|manchmal|oft
stimme nicht zu|2|3|4|stimme zu
"""


@pytest.mark.parametrize("scale", ORDERED.strip().splitlines())
def test_points_are_ordered_by_their_parts(scale):
    points = scale.split("|")
    column = table(q=points[::-1] * 20).column("q")
    assert (column.type, column.levels, column.n_missing) == ("ordinal", points, 0)


@pytest.mark.parametrize("scale", UNORDERED.strip().splitlines())
def test_an_order_is_never_guessed(scale):
    column = table(q=scale.split("|") * 20).column("q")
    assert (column.type, column.problem, column.n_missing) == ("category", None, 0)


def test_not_sure_can_be_kept_as_the_middle():
    cells = ["Strongly disagree", "Disagree", "Not sure", "Agree", "Strongly agree"] * 20
    assert table(q=cells).column("q").n_missing == 20
    assert table(options={"valid_values": "Not sure"}, q=cells).numbers("q")[:5].tolist() == [1, 2, 3, 4, 5]


def test_a_bare_amount_among_bands_is_no_code():
    read = table(pay=["$0 - $24,999", "$25,000 - $49,999", "150000"] * 20)
    assert read.numbers("pay")[:3].tolist() == [1, 2, 3]


def spss(labels, measures):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.integers(1, 4, 60) for name in measures}).cast(pl.Float64)
    content = written(pyreadstat.write_sav, frame, variable_value_labels=labels, variable_measure=measures)
    return read_table(content).table


def test_a_declared_measure_counts_only_where_the_author_set_measures():
    items = ["a_1", "a_2", "a_3"]
    untouched = spss({}, dict.fromkeys([*items, "shop"], "nominal"))
    assert [column.type for column in untouched.columns] == ["number"] * 4
    assert spss({}, dict.fromkeys(items, "ordinal") | {"shop": "nominal"}).column("shop").type == "category"


def test_words_outweigh_codes_that_are_out_of_order():
    read = spss({"q": {1: "Disagree", 2: "Agree", 3: "Neutral"}}, {"q": "nominal"})
    assert [read.column("q").number(code) for code in (1, 2, 3)] == [1, 3, 2]
