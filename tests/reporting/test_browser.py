"""The pages in Chromium, with no network."""
# ruff: noqa: E501  # Scripts for the browser.

import pytest
from attrs import evolve
from report_cases import (
    MARKUP,
    PHONE,
    estimators,
    items,
    learners,
    long_names,
    main,
    maps,
    marked_up,
    modelless,
    page,
    scarce,
)

import mcpure as mc
from mcpure.envs.examples import Gridworld


def figures(tab, title):
    """By CSS, since a search by role or text goes through every cell of every chart."""
    return tab.locator(f'figure:has(> figcaption > h3:text-is("{title}"))')


def figure(tab, title):
    return figures(tab, title).first


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tooltip(tab):
    return tab.locator("[role=tooltip]")


def cell(tab, title, number=0):
    return figure(tab, title).locator(".mark-rect.role-mark path").nth(number)


def is_on_screen(tab, element):
    box = element.bounding_box()
    return box["x"] >= 0 and box["x"] + box["width"] <= tab.viewport_size["width"]


def expect_every_chart(tab, report):
    marks = tab.locator(".chart").evaluate_all(
        "charts => charts.map(chart => chart.querySelectorAll('.role-mark > *').length)"
    )
    assert len(marks) == len(report.figures) and min(marks) > 0
    assert fits(tab)
    assert not {"NaN", "undefined"} & set(tab.locator("svg text").all_text_contents())


@pytest.mark.parametrize("kind", [estimators, learners, modelless])
def test_every_chart_draws_and_fits_a_phone(kind, visit):
    with visit(page(kind), PHONE) as tab:
        expect_every_chart(tab, page(kind))
        if kind is learners:  # The best is marked, and chosen starts are told from real play.
            regrets = {k: mc.exact.regret_curve(v).mean[-1] for k, v in items(kind)[0].items()}
            best = tab.locator("article", has=tab.locator("mark")).locator("h2").inner_text()
            assert best == f"{min(regrets, key=regrets.get)} least regret"
            for title in ("Learning curve", "Wins, draws and losses"):
                said = figure(tab, title).inner_text()
                assert "Starts (chosen starts)" in said and "not comparable with real play" in said


def test_the_main_page_on_a_phone_answers_a_tap_and_prints_whole(visit):
    with visit(page(main), PHONE, has_touch=True) as tab:
        expect_every_chart(tab, page(main))
        cell(tab, "State values", 29).tap(force=True)  # At the right edge.
        assert "hard 19 v 10" in tooltip(tab).inner_text() and is_on_screen(tab, tooltip(tab))
        sizes = tooltip(tab).locator("dd").evaluate_all("all => all.map(e => e.offsetHeight)")
        assert max(sizes) < 22
        tab.locator("h1").tap()
        assert tooltip(tab).is_hidden()

        table = figure(tab, "Where to STICK").locator(".scroll")
        assert table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 0
        assert is_on_screen(tab, table.locator("td").first)

        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 688, "height": 900})  # A4, less the margins.
        assert fits(tab) and tab.locator("input").is_hidden()
        heights = tab.locator("figure").evaluate_all("all => all.map(e => e.offsetHeight)")
        assert max(heights) < 950 - 200  # US letter's height, less a section's headings.


def test_the_main_page_opens_with_the_policy_and_is_legible(visit):
    values = items(main)[0]
    with visit(page(main)) as tab:
        policy = figure(tab, "The learned policy")
        assert policy.bounding_box()["y"] < tab.locator("article").first.bounding_box()["y"] < 900
        assert tab.locator("article").count() == 2
        assert figure(tab, "State values").get_by_text("Usable ace", exact=True).count() == 1
        said = " ".join(tab.locator(".prose, .findings").all_inner_texts())
        assert "A hand is soft if" in said and "chooses STICK on player sum 20–21." in said

        for title in (
            "The learned policy",
            "The gap between the actions",
            "State values",
            "Visits",
        ):
            contrasts = figure(tab, title).evaluate(CONTRASTS)
            assert len(contrasts) >= 200 and min(contrasts) >= 4.5, title  # WCAG's level AA.

        # On panels with different rows, every layer keeps to its cells.
        grids = figure(tab, "Error against the exact values")
        rects = grids.locator(".mark-rect.role-mark path").evaluate_all(MIDDLES)
        texts = grids.locator(".mark-text.role-mark text").evaluate_all(MIDDLES)
        assert len(texts) == 280 and len(rects) == 2 * 280  # Each cell has a place for an outline.
        assert sorted(rects) == pytest.approx(sorted(texts * 2), abs=2)

        cell(tab, "State values", 19).hover(force=True)
        for part in ("hard 20 v 10", "95% interval", "0.4350", f"{values[20, 10, False].count:,}"):
            assert part in tooltip(tab).inner_text()


def test_the_slider_stays_where_it_was_when_the_window_narrows(visit):
    run = items(main)[2]
    with visit(evolve(page(main), sections=page(main).sections[:1])) as tab:

        def sticks():
            return sum(t.startswith("STICK") for t in tab.locator("text").all_text_contents())

        def panels_are_level():
            tops = [tab.get_by_text(n, exact=True) for n in ("No usable ace", "Usable ace")]
            return len({top.bounding_box()["y"] for top in tops}) == 1

        assert sticks() == list(run.policy.values()).count(0) and panels_are_level()
        tab.locator("input").fill("3")
        tab.get_by_text("After 100 episodes").wait_for()
        drawn = tab.get_attribute("body", "data-drawn")
        tab.set_viewport_size({"width": PHONE, "height": 900})
        tab.wait_for_selector(f"body:not([data-drawn='{drawn}'])", timeout=120_000)
        assert fits(tab) and not panels_are_level()
        assert tab.locator("input").input_value() == "3"
        assert sticks() == list(run.checkpoints[100].values()).count(0)


def test_long_names_stay_apart_and_leave_room_for_the_numbers(visit):
    with visit(page(long_names), PHONE) as tab:
        expect_every_chart(tab, page(long_names))
        states, chart = figure(tab, "The states"), figure(tab, "States by value")
        names = states.locator("td:first-child").all_inner_texts()
        assert {"7", "'7'", *(s for s in items(long_names)[0] if len(str(s)) > 99)} < set(names)
        labels = chart.locator(".role-axis-label").last.locator("text").all_text_contents()
        assert len(set(names)) == 26 and len(set(labels)) == 24 and "#" not in "".join(labels)
        assert is_on_screen(tab, states.locator("td").nth(1))
        assert states.get_by_text("Scroll the table for all 26 rows").is_visible()


def test_maps_mark_falls_and_crashes_and_no_line_enters_a_wall(visit):
    with visit(page(maps), PHONE) as tab:
        expect_every_chart(tab, page(maps))
        assert "the policy has no chart of its own" in " ".join(
            tab.locator(".findings").all_inner_texts()
        )
        charts = figures(tab, "Most likely paths")
        said = " ".join(charts.all_inner_texts())
        assert "✕ falls into the hole" in said and "✕ hits a wall, and starts again" in said
        inside = charts.evaluate_all(POINTS_IN_OBSTACLES)
        assert len(inside) > 1000 and not any(inside)


POINTS_IN_OBSTACLES = """(figures) => figures.flatMap((figure) => {
  const boxes = [...figure.querySelector(".role-mark.mark-rect").children].map((r) => r.getBoundingClientRect());
  return [...figure.querySelectorAll(".role-mark.mark-line path")].flatMap((line) =>
    Array.from({ length: 200 }, (_, at) => {
      const { x, y } = line.getPointAtLength(line.getTotalLength() * at / 199).matrixTransform(line.getScreenCTM());
      return boxes.some((b) => b.left + 1 < x && x < b.right - 1 && b.top + 1 < y && y < b.bottom - 1);
    }));
})"""
MIDDLES = "all => all.map(e => e.getBoundingClientRect()).map(box => (box.top + box.bottom) / 2)"
CONTRASTS = """(figure) => {
  const light = (node) => getComputedStyle(node).fill.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  return [...figure.querySelectorAll(".role-mark.mark-text")].flatMap((texts) => {
    const cells = texts.parentNode.querySelector(".role-mark.mark-rect")?.children ?? [];
    return [...cells].map((cell, at) => light(cell) / light(texts.children[at]));
  });
}"""


def test_an_unvisited_cell_is_crossed_and_a_dark_theme_hides_nothing(visit):
    values = items(scarce)[1]
    with visit(page(scarce), PHONE) as tab:
        expect_every_chart(tab, page(scarce))
        crosses = figure(tab, "Error against the exact values").get_by_text("×", exact=True)
        assert crosses.count() == 200 - len(values)
        crosses.first.hover(force=True)
        told = " ".join(tooltip(tab).inner_text().split())
        assert "Estimate − exact – Mean –" in told and "Count 0" in told

        corner = {"x": 0, "y": 0, "width": 9, "height": 9}
        light = tab.screenshot(clip=corner)
        tab.emulate_media(color_scheme="dark")
        tab.context.new_cdp_session(tab).send(
            "Emulation.setAutoDarkModeOverride", {"enabled": True}
        )
        assert tab.screenshot(clip=corner) == light


def test_markup_in_names_stays_text(visit):
    with visit(page(marked_up), PHONE) as tab:
        expect_every_chart(tab, page(marked_up))
        cell(tab, "State values").hover(force=True)
        assert "</script><img" in tooltip(tab).inner_text() and is_on_screen(tab, tooltip(tab))
        assert tab.locator("h1").text_content() == MARKUP
        assert any("</script>" in text for text in tab.locator("svg text").all_text_contents())
        assert tab.locator("img").count() == 0 and tab.evaluate("window.hacked") is None


def test_a_notebook_frame_holds_the_page_with_its_licences_and_keeps_its_links_inside(visit):
    with visit(mc.report(mc.exact.solve(Gridworld())), framed=True) as tab:
        frame = tab.frames[-1]
        assert frame.locator("svg").count() == 3
        assert tab.locator("iframe").bounding_box()["height"] > 1500
        frame.get_by_role("link", name="Run it again").click()
        tab.wait_for_function("scrollY > 500")
        assert frame.url == "about:srcdoc"
        frame.get_by_text("their licences").click()
        for holder in ("University of Washington", "Mike Bostock", "Redistribution and use"):
            assert holder in frame.locator("footer").inner_text()
