"""The casino's page, in a browser."""

import pytest
from report_cases import DESKTOP, PHONE

import mcpure as mc
from mcpure.envs import casino
from mcpure.reporting.charts.by_count import return_by_count


@pytest.fixture(scope="module")
def analysis():
    plays = casino.basic_strategy().plays | {casino.Cell("hard", 6, 7): (casino.STICK,)}
    return casino.analyse(chart=casino.Chart(plays, name="<b>mine</b>"), rounds=200_000)


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_it_fits_and_marks_the_mistake(visit, analysis, width):
    with visit(mc.report(analysis), width) as tab:
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator(".chart svg").count() == 4
        assert tab.locator("article h2").first.inner_text() == "<b>mine</b>"
        grids = tab.locator(".chart").first
        texts = grids.locator("text").all_text_contents()
        assert {"4–5", "6", "17–20", "A,7", "A,A", "Ds", "H*"} <= set(texts)
        assert grids.locator("path[stroke-width='2'][stroke]").count() == 1


def test_a_part_of_an_analysis_has_a_page_too(analysis):
    report = mc.report(analysis.judgement, analysis.counting.by_count)
    assert [section.title for section in report.sections] == ["The chart", "Returns by count"]
    assert len(report.answers) == 2


def test_the_rarest_counts_intervals_do_not_set_the_scale(analysis):
    returns = analysis.counting.by_count.returns
    chart = return_by_count(analysis.counting.by_count).to_dict()
    low, high = chart["layer"][-1]["encoding"]["y"]["scale"]["domain"]
    assert all(low < each.mean < high for each in returns.values())
    assert high < max(each.interval()[1] for each in returns.values())
