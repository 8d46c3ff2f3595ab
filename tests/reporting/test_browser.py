"""The pages in Chromium, with no network."""

import pytest
from report_cases import KINDS, MARKUP, PHONE, blocks, items, main, marked_up, page, scarce

import mcpure as mc
from mcpure.reporting.blocks import Figure


def figure(tab, title):
    return tab.locator("figure", has=tab.get_by_role("heading", name=title, exact=True)).first


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("kind", KINDS)
def test_every_chart_draws_and_fits_a_phone(kind, visit):
    with visit(page(kind), PHONE) as tab:
        marks = tab.locator(".chart").evaluate_all(
            "charts => charts.map(chart => chart.querySelectorAll('.role-mark > *').length)"
        )
        assert len(marks) == len(blocks(page(kind), Figure)) and min(marks) > 0
        assert fits(tab)
        assert not {"NaN", "undefined"} & set(tab.locator("svg text").all_text_contents())


def test_a_tooltip_the_slider_and_a_narrower_window(visit):
    values, _, run = items(main)
    with visit(page(main)) as tab:
        figure(tab, "State values").locator(".mark-rect.role-mark path").nth(19).hover(force=True)
        tooltip = tab.locator("#vg-tooltip-element.visible").inner_text()
        for part in ("hard 20 v 10", "95% interval", "0.4350", f"{values[20, 10, False].count:,}"):
            assert part in tooltip

        policy = figure(tab, "The learned policy")

        def sticks():
            return sum(t.startswith("STICK") for t in policy.locator("text").all_text_contents())

        assert sticks() == list(run.policy.values()).count(0)
        policy.get_by_role("slider").fill("3")
        policy.get_by_text("After 100 episodes").wait_for()
        assert sticks() == list(run.checkpoints[100].values()).count(0)

        def panels_are_level():
            tops = [
                policy.get_by_text(name, exact=True) for name in ("No usable ace", "Usable ace")
            ]
            return len({top.bounding_box()["y"] for top in tops}) == 1

        assert panels_are_level()
        drawn = tab.get_attribute("body", "data-drawn")
        tab.set_viewport_size({"width": PHONE, "height": 900})
        tab.wait_for_selector(f"body:not([data-drawn='{drawn}'])", timeout=120_000)
        assert fits(tab) and not panels_are_level()


CONTRASTS = """(figure) => {
  const light = (node) => getComputedStyle(node).fill.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  return [...figure.querySelectorAll(".role-mark.mark-text")].flatMap((texts) => {
    const cells = texts.parentNode.querySelector(".role-mark.mark-rect")?.children ?? [];
    return [...cells].map((cell, at) => light(cell) / light(texts.children[at]));
  });
}"""


def test_the_text_in_every_cell_stands_out_from_it(visit):
    with visit(mc.report(items(main)[2], items(scarce)[1])) as tab:
        titles = "The learned policy", "The gap between the actions", "Learned values", "Visits"
        for title in (*titles, "State values"):
            contrasts = figure(tab, title).evaluate(CONTRASTS)
            assert len(contrasts) == 200 and min(contrasts) >= 4.5, title  # WCAG's level AA.


def test_an_unvisited_cell_is_crossed_and_its_tooltip_has_no_number(visit):
    values = items(scarce)[1]
    with visit(mc.report(values)) as tab:
        errors = figure(tab, "Error against the exact values")
        crosses = errors.get_by_text("×", exact=True)
        assert crosses.count() == 200 - len(values)
        crosses.first.hover(force=True)
        tooltip = " ".join(tab.locator("#vg-tooltip-element.visible").inner_text().split())
        assert "Estimate − exact – Mean –" in tooltip and "Count 0" in tooltip


def test_markup_in_names_stays_text(visit):
    with visit(page(marked_up)) as tab:
        figure(tab, "State values").locator(".mark-rect.role-mark path").first.hover(force=True)
        assert "</script><img" in tab.locator("#vg-tooltip-element.visible").inner_text()
        assert tab.locator("h1").text_content() == MARKUP
        assert any("</script>" in text for text in tab.locator("svg text").all_text_contents())
        assert tab.locator("img").count() == 0 and tab.evaluate("window.hacked") is None


def test_in_print_the_charts_fit_the_paper_and_the_slider_goes(visit):
    with visit(page(main)) as tab:
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 688, "height": 900})  # A4, less the margins.
        assert fits(tab) and not tab.get_by_role("slider").count()


def test_a_notebook_frame_grows_to_hold_the_page(visit):
    with visit(mc.report(items(main)[2]), framed=True) as tab:
        assert tab.frames[-1].locator("svg").count() > 5
        assert tab.locator("iframe").bounding_box()["height"] > 3000


def test_on_panels_with_different_rows_every_layer_keeps_to_its_cells(visit):
    values = items(main)[0]
    with visit(mc.report(values, mc.charts.paths(values))) as tab:
        grids = figure(tab, "Error against the exact values")
        middles = """nodes => nodes.map(node => node.getBoundingClientRect())
            .map(box => (box.top + box.bottom) / 2)"""
        rects = grids.locator(".mark-rect.role-mark path").evaluate_all(middles)
        texts = grids.locator(".mark-text.role-mark text").evaluate_all(middles)
        assert len(texts) == 280 and len(rects) == 2 * 280  # Each cell has a place for an outline.
        assert sorted(rects) == pytest.approx(sorted(texts * 2), abs=2)
