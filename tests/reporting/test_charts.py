"""Each chart is an ordinary Altair chart, and holds the result's own numbers."""

import json

import altair as alt
import numpy as np
import pytest
from report_cases import (
    GAME,
    estimators,
    items,
    learned,
    learners,
    main,
    maps,
    modelless,
    predicted,
    scarce,
    specs,
)

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.examples import Gridworld

charts = mc.charts
OF_RUNS = {"gaps", "learning_curve", "mistakes", "outcomes", "policy", "regret_curve"}


def example(name):
    if name in ("cdf", "distribution"):
        return getattr(charts, name)(
            mc.return_distribution()(mc.play(mc.uniform, episodes=99)(GAME))
        )
    first, every, run = items(main)
    if name == "compared":
        return charts.compared({"first-visit": first.convergence()}, "Return")
    results = run if name in OF_RUNS else items(maps)[2] if name == "paths" else [first, every]
    return getattr(charts, name)(results)


def rows(chart, field):
    return [row for row in chart.data["values"] if field in row]


def validated(chart):
    """Checking thousands of rows against the schema takes long, and finds nothing."""
    chart.data = {"values": chart.data["values"][:3]}
    return chart.to_dict(validate=True)


@pytest.mark.parametrize("name", charts.__all__)
def test_every_chart_is_valid_and_saves_as_svg(name, tmp_path):
    chart = example(name)
    chart.save(tmp_path / "chart.svg")
    assert (tmp_path / "chart.svg").read_text("utf-8").count("<text") > 5
    assert validated(chart)["$schema"]


def test_charts_can_be_restyled_combined_saved_and_reported(tmp_path):
    run = items(maps)[2]
    both = (charts.policy(run) | charts.values(run)) & charts.learning_curve(run).properties(
        width=99
    )
    styled = both.properties(title="Mine").configure_axis(labelColor="red")
    styled.save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert '"labelColor":"red"' in specs(mc.report(styled))
    rule = alt.Chart({"values": [{"y": 0}]}).mark_rule().encode(y="y:Q")
    assert (charts.regret_curve(run, log=False) + rule).to_dict()["layer"]


def test_grids_with_sliders_can_be_combined(tmp_path):
    run, other = items(main)[2], items(learners)[0]["Soft"]
    both = charts.policy(run) | charts.policy(other)
    (both & (charts.policy(run) | charts.gaps(run))).save(tmp_path / "chart.svg")
    drawn = (tmp_path / "chart.svg").read_text("utf-8")
    assert (drawn.count("After 500,000 episodes<"), drawn.count("After 5,000 episodes<")) == (2, 1)


def test_cells_hold_the_estimates_in_their_places():
    values = items(main)[0]
    cells = rows(charts.values(values), "value")
    assert len(cells) == 280
    for cell in cells:
        assert (
            cell["value"] == values[21 - cell["row"], cell["column"] + 1, cell["facet"] == 1].mean
        )
    (known,) = [cell for cell in cells if cell["state"] == "hard 20 v 10"]
    assert (known["exact"], known["count"]) == ("0.4350", f"{values[20, 10, False].count:,}")


def test_an_unvisited_state_is_drawn_and_has_no_value():
    values = items(scarce)[1]
    for chart in (charts.values(values), charts.visits(values), charts.errors(values)):
        assert (len(rows(chart, "state")), len(rows(chart, "value"))) == (200, len(values))


def test_results_share_one_scale_with_zero_in_the_middle():
    few = predicted(GAME, blackjack.stick_at(20), 300)
    chart = charts.values([few, predicted(GAME, blackjack.stick_at(20), 9000)])
    (scale,) = [
        each["encoding"]["color"]["scale"]
        for each in validated(chart)["spec"]["layer"]
        if "color" in each["encoding"]
    ]
    assert scale["domain"] == pytest.approx(np.linspace(-1, 1, 7))


def test_unlike_layouts_go_under_one_another():
    first, _, run = items(main)
    assert len(charts.values([first, run]).vconcat) == 2
    assert len(charts.policy([run, items(maps)[2]]).to_dict()["params"]) == 1


def test_errors_are_outlined_just_where_the_interval_misses():
    values = items(main)[0]
    truth, cells = mc.exact.of(values).v, rows(charts.errors(values), "value")
    for cell in cells:
        state = 21 - cell["row"], cell["column"] + 1, cell["facet"] == 1
        low, high = values[state].interval()
        assert cell["value"] == pytest.approx(values[state].mean - truth[state])
        assert ("flag" in cell) == (not low <= truth[state] <= high)


def test_the_policy_is_marked_where_it_is_wrong_or_undecided_at_every_checkpoint():
    run, best = items(main)[2], mc.exact.solve(GAME).policy
    checkpoints = run.checkpoints.values()
    for cell in rows(charts.policy(run), "moves"):
        state = 21 - cell["row"], cell["column"] + 1, cell["facet"] == 1
        assert cell["moves"] == [policy.get(state, -1) for policy in checkpoints]
        assert cell["wrongs"] == [move not in (-1, best[state]) for move in cell["moves"]]
        assert ("undecided" in cell) == (state in run.undecided)
    assert "params" not in validated(charts.policy(run, slider=False))


def test_the_gap_is_one_action_less_the_other():
    run = items(main)[2]
    (cell,) = [c for c in rows(charts.gaps(run), "value") if c["state"] == "hard 20 v 10"]
    assert cell["value"] == run.q[(20, 10, False), 0].mean - run.q[(20, 10, False), 1].mean


def test_curves_hold_the_exact_modules_numbers():
    runs, seeds = items(learners)[0]["Soft"], items(estimators)[0]
    regret = rows(charts.regret_curve(runs), "episodes")
    assert [row["mean"] for row in regret] == mc.exact.regret_curve(runs).mean.tolist()
    assert all(row["low"] <= row["mean"] <= row["high"] for row in regret)
    error = rows(charts.error_curve(seeds), "episodes")
    assert [row["mean"] for row in error] == mc.exact.error_curve(seeds).mean.tolist()
    assert len({row["line"] for row in rows(charts.convergence(seeds[:10]), "line")}) == 10


def test_no_regret_is_drawn_as_zero_on_a_log_scale(tmp_path):
    bandit = mc.Model("s", [0, 1], lambda state, action: {(action, mc.END): 1})
    charts.regret_curve(learned(bandit, 200, mc.ExploringStarts())).save(tmp_path / "chart.svg")
    assert ">0</text>" in (tmp_path / "chart.svg").read_text("utf-8")


def test_the_learning_curve_and_the_outcomes_are_the_historys():
    run = items(main)[2]
    chart = charts.learning_curve(run, window=50_000)
    assert rows(chart, "episodes")[-1]["mean"] == pytest.approx(run.history.outcomes().mean)
    assert rows(chart, "rule")[0]["mean"] == pytest.approx(-0.046556, abs=1e-6)
    late = run.history.outcomes()
    shares = [row["size"] for row in rows(charts.outcomes(run), "size")]
    assert shares == pytest.approx([late.win, late.draw, late.loss])


def test_a_runs_values_get_no_interval():
    chart = charts.ranked(items(modelless)[1])
    assert rows(chart, "value") and not rows(chart, "low") and not rows(chart, "interval")


def test_an_endless_interval_is_said_to_be_one():
    assert "has no end" in json.dumps(validated(charts.ranked(items(modelless)[3])))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: charts.policy(items(main)[0]), TypeError, "draws a Run or Solution"),
        (lambda: charts.values([]), TypeError, r"not \[\]"),
        (lambda: charts.values("text"), TypeError, "not 'text'"),
        (lambda: charts.visits(items(modelless)[0]), ValueError, "mc.charts.ranked"),
        (lambda: charts.regret_curve(items(modelless)[1]), ValueError, "no model"),
        (lambda: charts.mistakes(items(modelless)[1]), ValueError, "no model"),
        (lambda: charts.agreement(items(main)[0]), ValueError, "two predictions"),
        (lambda: charts.facts(items(maps)[0]), ValueError, "no facts"),
        (lambda: charts.ranked(items(main)[0], most=0), ValueError, "most"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pairs_of_integers_get_a_grid_unless_it_would_be_nearly_empty():
    def values(states):
        return mc.first_visit()([mc.Episode.from_steps([(s, 0, s[0] * s[1])]) for s in states])

    cells = rows(charts.values(values([(a, b) for a in (1, 2) for b in (3, 4, 5)])), "value")
    assert {(c["row"], c["column"]): c["value"] for c in cells} == {
        (a - 1, b - 3): a * b for a in (1, 2) for b in (3, 4, 5)
    }
    for states in ([(n, n) for n in range(30)], [(1, True), (2, False)]):
        assert not rows(charts.values(values(states)), "column")


def test_a_simulators_results_are_drawn_by_its_layout():
    grid = Gridworld()

    def step(cell, action, rng):
        return next(iter(grid.step(cell, action)))

    simulator = mc.Simulator(lambda rng: (2, 1), grid.actions((2, 1)), step, layout=grid.layout)
    report = mc.report(predicted(simulator, mc.uniform, 50), learned(simulator, 50))
    titles = {figure.title for figure in report.figures}
    assert {"State values", "The learned policy"} <= titles and "Most likely paths" not in titles
    assert "G: goal" in specs(report)
