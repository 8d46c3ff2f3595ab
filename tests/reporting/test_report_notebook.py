"""Rich forms for notebooks."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest
from report_cases import GAME, MARKUP, items, main, maps, marked_up, modelless, page, scarce

import mcpure as mc
from mcpure.reporting.notebook import html


def text(value):
    return " ".join(" ".join(ElementTree.fromstring(html(value)).itertext()).split())


def forms():
    values, _, run = items(main)
    solution, named = items(maps)[3], items(marked_up)
    return [
        *(values, values.v, values.q, values.episode_return, run, run.q, run.policy),
        *(run.q[(20, 10, False), 0], solution, solution.q, solution.policy, mc.exact.of(values)),
        *(*items(scarce), items(scarce)[0].v, items(scarce)[0].episode_return),
        *(*items(modelless)[:5], named[1][MARKUP], named[3], named[3].policy),
        mc.Policy({MARKUP * 99: {MARKUP: 0.5, 1: 0.5}}),
        mc.Episode.from_steps([(MARKUP, MARKUP, 1.0, 0.5)] * 10_000),
        mc.Episode([]),
    ]


def test_every_form_is_short_and_holds_only_our_own_elements():
    for value in forms():
        form = html(value)
        tags = {element.tag for element in ElementTree.fromstring(form).iter()}
        assert tags <= {"div", "span", "strong", "table", "thead", "tbody", "tr", "th", "td"}
        assert len(form) < 6000, value


def test_forms_give_the_numbers():
    values, _, run = items(main)
    assert f"{-values.episode_return.mean:.4f}" in text(values) and "and 270 more" in text(values)
    assert "95% interval" in text(values.q) and "interval" not in text(run.q)
    assert "return −0.04655" in text(mc.exact.solve(GAME))
    assert "sum of rewards 3" in text(mc.Episode.from_steps([("a", 0, 1), ("b", 0, 2)]))


@pytest.mark.parametrize("other", [3, "text", {}, GAME])
def test_other_things_have_no_form(other):
    assert html(other) is None


def test_a_report_shows_its_whole_page_in_a_frame():
    assert page(scarce)._repr_html_().startswith('<iframe title="scarce" srcdoc="&lt;!doctype html')


def test_the_forms_do_without_altair():
    code = "import sys, mcpure.reporting.notebook; sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
