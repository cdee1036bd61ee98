import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from rich.table import Table as RichTable

from sweep.analysis import Table, format_number, format_rate, formatted, ranked_table
from tests.analysis.records import function_info, make_record, optimizer_info


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.inf, "inf"),
        (-np.inf, "-inf"),
        (np.nan, ""),
        (-0.0, "0"),
        (1e-12, "1e-12"),
        (-1.234e-5, "-1.23e-5"),
        (5e-324, "4.94e-324"),
        (5.1234, "5.12"),
        (999.7, "1,000"),
        (1599, "1,599"),
        (2.5e9, "2.5e9"),
        (1e100, "1e100"),
    ],
)
def test_numbers(value, text):
    assert format_number(value) == text


def test_only_all_and_none_read_as_such():
    rates = [0, 0.0002, 0.035, 0.999, 0.9996, 1, np.nan]
    assert [*map(format_rate, rates)] == ["0%", "<0.1%", "3.5%", "99.9%", ">99.9%", "100%", ""]


def test_each_column_keeps_its_kind():
    frame = pd.DataFrame({"n": [12345678], "r": [0.5], "x": [0.5], "t": [None], "b": [True]})
    cells = formatted(Table("", frame, rates=("r",)))
    assert cells.iloc[0].tolist() == ["12,345,678", "50.0%", "0.5", "", "yes"]


def test_few_settings_are_all_shown_in_rank_order():
    record = make_record([function_info("other", [(5, 5)]), function_info()])
    table = ranked_table(record, "booth")
    expected = record.summary[record.summary["function"] == "booth"].sort_values("rank")
    assert table.frame["Setting"].tolist() == [*(f"dmadam eta0={n}" for n in "123"), "sgd lr=0.1"]
    assert table.frame["p90 gap"].tolist() == expected["p90_tail_gap"].tolist()
    assert "Only" not in table.note


def test_many_settings_give_each_optimizers_best_few_in_100_columns():
    def outcome(function, optimizer, parameters, starts):
        miss = abs(parameters.get("eta0", 99) - 30.2)
        return {"distance": miss * 1.234e-60, "settled": 1000 + miss}

    optimizers = [optimizer_info("sgd"), optimizer_info("dmadam", eta0=range(50))]
    table = ranked_table(make_record([function_info(grid=(2, 2))], optimizers, outcome), "booth")
    best = [f"dmadam eta0={value}" for value in (30, 31, 29, 32, 28)]
    assert table.frame["Setting"].tolist() == [*best, "sgd lr=0.1"]
    assert table.frame["Rank"].tolist() == [1, 2, 3, 4, 5, 51]
    assert "45 other settings" in table.note
    printed = RichTable(*table.frame.columns)
    for row in formatted(table).to_numpy():
        printed.add_row(*row)
    assert Console(width=500).measure(printed).maximum <= 100


def test_without_a_minimum_values_replace_gaps():
    record = make_record([function_info(minima=np.empty((0, 2)))])
    frame = ranked_table(record, "booth", wide=True).frame
    assert frame.columns.tolist() == ["Setting", "Diverged", "Median value"]
    assert frame["Median value"].tolist() == sorted(record.summary["median_value"])
