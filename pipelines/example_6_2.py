"""Sutton & Barto, Example 6.2: TD(0) against constant-α Monte Carlo, on the random walk."""

import sys

from toolz import pipe

import mcpure as mc

RUNS = 3 if "--quick" in sys.argv else 100
ABOUT = (
    "A walk starts at C, in a row from A to E, and steps left or right at random. Leaving on the "
    "right pays 1, so the true values run from 1/6 to 5/6. Every value starts at 0.5. The curves "
    f"are the root mean squared error over the five states, as the mean of {RUNS} runs."
)


def step(state: str, action: str) -> dict[tuple[float, object], float]:
    row = [mc.END, *"ABCDE", mc.END]
    at = row.index(state)
    return {(0, row[at - 1]): 0.5, (int(state == "E"), row[at + 1]): 0.5}


walk = mc.tabulate(mc.Model("C", ["step"], step, name="random walk"))
folds = {f"TD, α = {alpha}": mc.td(alpha, initial=0.5) for alpha in (0.05, 0.1, 0.15)} | {
    f"Monte Carlo, α = {alpha}": mc.constant_alpha(alpha, initial=0.5) for alpha in (0.01, 0.04)
}
errors = {
    name: mc.exact.value_error_curve(
        (
            pipe(walk, mc.play(mc.uniform, episodes=100, seed=seed), mc.scan(fold, every=1))
            for seed in range(RUNS)
        ),
        unvisited=0.5,
    )
    for name, fold in folds.items()
}
pipe(
    mc.report(
        ABOUT, mc.charts.compared(errors, "Error in V"), title="Example 6.2: the random walk"
    ),
    mc.save_html("reports/example_6_2.html"),
)
