"""Easy21, from David Silver's course: Monte Carlo control, and Sarsa(λ) against its result.

Cards run from 1 to 10. A black one, two times in three, adds to a sum and a red one takes away.
Each side starts with one black card, a sum outside 1 to 21 is bust, and the dealer sticks on 17.
"""

import sys
from functools import cache

import numpy as np
from toolz import pipe

import mcpure as mc

QUICK = "--quick" in sys.argv
EPISODES, RUNS = (10_000, 2) if QUICK else (10_000_000, 30)
CARDS = {sign * n: share / 10 for sign, share in ((1, 2 / 3), (-1, 1 / 3)) for n in range(1, 11)}
BUST = 0
ABOUT = (
    "A state is (the player's sum, the dealer's card). Every learner explores with "
    "ε = 100 / (100 + visits to the state), and has a step size of 1 / visits to the pair. "
    "Sarsa's error is the mean squared difference from the Q that Monte Carlo control found."
)


@cache
def dealer_finishes() -> np.ndarray:
    """By the dealer's sum: the probability of each final one. Red cards can make it a long way."""
    moves = np.eye(22)
    for total in range(1, 17):
        moves[total, total] = 0
        for card, probability in CARDS.items():
            moves[total, total + card if 1 <= total + card <= 21 else BUST] += probability
    return np.linalg.matrix_power(moves, 4096)


def step(state: tuple[int, int], action: str) -> mc.Distribution[tuple[float, object]]:
    player, dealer = state
    if action == "stick":
        finals = enumerate(dealer_finishes()[dealer])
        return mc.Distribution(((int(np.sign(player - final)), mc.END), p) for final, p in finals)
    return mc.Distribution(
        ((0, (player + card, dealer)) if 1 <= player + card <= 21 else (-1, mc.END), p)
        for card, p in CARDS.items()
    )


start = {(player, dealer): 0.01 for player in range(1, 11) for dealer in range(1, 11)}
game = mc.tabulate(mc.Model(start, ["hit", "stick"], step, name="Easy21"))
epsilon = mc.ByVisits(100)
monte_carlo = pipe(game, mc.control(mc.EpsilonGreedy(epsilon, every_visit=True), episodes=EPISODES))


def errors(lambda_: float) -> mc.Curve:
    sarsa = mc.Sarsa(epsilon, step_size=None, lambda_=lambda_)
    stages = (mc.control(sarsa, episodes=1000, seed=seed) for seed in range(RUNS))
    runs = (pipe(game, mc.scan(stage, every=50)) for stage in stages)
    return mc.exact.value_error_curve(runs, monte_carlo, squared=True)


curves = {lambda_: errors(lambda_) for lambda_ in (n / 10 for n in range(11))}
final = ", ".join(f"{curve.mean[-1]:.3f} at λ = {lambda_}" for lambda_, curve in curves.items())
chart = mc.charts.compared({f"λ = {n}": curves[n] for n in (0, 0.5, 1)}, "Sarsa's error in Q")
pipe(
    mc.report(ABOUT, monte_carlo, chart, f"After 1,000 episodes: {final}.", title="Easy21"),
    mc.save_html("reports/easy21.html"),
)
