"""The scales and the macros that the console and the evaluation's report draw with."""

import re

import pytest

from shortlist.plots import plot_environment, scales, stylesheet


def draw(source, **values):
    template = plot_environment("shortlist.plots").from_string('{% import "plots.html" as plots %}' + source)
    return template.render(values)


@pytest.mark.parametrize(("values", "top"), [([], 1), ([None, 0], 1), ([-3], 1), ([0.31, 0.2], 0.4), ([800, 12], 800)])
def test_an_axis_ends_at_a_round_number(values, top):
    assert scales.round_top(values) == pytest.approx(top)


def test_a_position_stays_on_its_axis():
    cases = [(1, 4), (-1, 4), (5, 4), (0, 0), (float("nan"), 1)]
    assert [scales.percent(*case) for case in cases] == ["25.00%", "0.00%", "100.00%", "0.00%", "0.00%"]


def test_a_line_has_a_gap_where_a_value_is_missing():
    assert scales.step_path([1, 2, None, 0], 2) == "M0.00,50.00h25.00L25.00,0.00h25.00M75.00,100.00h25.00"


def test_bars_share_an_axis_that_holds_their_intervals():
    html = draw("{{ plots.bars(rows, '{:.0%}', 'b') }}", rows=[("<a>", 0.2, 0), ("b", 0.3, 0.1)])
    assert re.findall(r'<rect[^>]* width="(.*?)"', html) == ["50.00%", "75.00%"]
    assert re.findall(r'<line y1="9" y2="9" x1="(.*?)" x2="(.*?)"', html) == [("50.00%", "100.00%")]
    assert re.findall(r'<tr class="(.*?)">\s*<th scope="row">(.*?)<', html) == [("", "&lt;a&gt;"), ("chosen", "b")]


def test_a_fragment_styles_nothing_outside_itself():
    html = draw("{% call plots.fragment() %}{{ plots.columns('Sales', ['May'], [3]) }}{% endcall %}")
    assert html.startswith(f'<div class="shortlist-plots"><style>{stylesheet()}</style>')
    selectors = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|:is\(.*?\)", "", stylesheet()))
    assert {one.split()[0] for group in selectors for one in group.split(",")} == {".shortlist-plots"}
