"""The page's diagnostics for off-policy results."""

import mcpure as mc
from mcpure.envs.examples import Gridworld

GRID = mc.tabulate(Gridworld(6, 6))
LEFT = {state: {"left": 0.4, "right": 0.2, "up": 0.2, "down": 0.2} for state in GRID.index.states}
LOG = list(mc.play(mc.uniform, episodes=200)(GRID))


def text_of(item, folder):
    return mc.save_html(folder / "page.html")(mc.report(item)).read_text("utf-8")


def test_one_result_shows_its_weights_support_and_why_it_has_no_interval(tmp_path):
    page = text_of(mc.off_policy(LEFT)(LOG), tmp_path)
    for words in ("tail is too heavy", "Effective sample size", "visits never tried", "no use"):
        assert words in page
    assert "Weights and support" not in text_of(mc.first_visit()(LOG), tmp_path)


def test_estimators_stand_side_by_side_in_a_browser(visit):
    enough = mc.play(mc.uniform, episodes=2000)(GRID)  # For fitted to have seen every outcome.
    results = [mc.off_policy(LEFT, name)(enough) for name in ("weighted", "fitted")]
    with visit(mc.report(results)) as tab:
        shown = tab.inner_text("body")
    assert "Estimators side by side" in shown and "The weights' tail" in shown
    assert "no useful interval" in shown and "as sampled" in shown
