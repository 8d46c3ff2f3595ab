"""Exercise 5.12: learn to drive both racetracks, and compare with the exact optimum."""

import sys

from toolz import pipe

import mcpure as mc
from mcpure.envs.racetrack import BEND, CHICANE, Racetrack

EPISODES = 100_000 if "--quick" in sys.argv else 6_000_000

# Early episodes crash for hundreds of steps. A constant step size forgets their returns, which an
# average would carry for ever; and as exploration fades, Q comes to describe the greedy driver.
LEARNER = mc.EpsilonGreedy(mc.Exponential(0.6, 0.0, half_life=1_000_000), step_size=0.005)


def main() -> None:
    runs = []
    for track in (BEND, CHICANE):
        race = Racetrack(track)
        run = pipe(race, mc.control(LEARNER, episodes=EPISODES, seed=0))
        learned = -mc.exact.evaluate(race, run.policy.otherwise(mc.uniform)).episode_return
        best = -mc.exact.solve(race).episode_return
        print(f"{race}: {learned:.2f} steps, {learned / best - 1:.1%} over the optimal {best:.2f}")
        runs.append(run)
    pipe(mc.report(*runs, title="The racetrack"), mc.save_html("reports/racetrack.html"))


if __name__ == "__main__":
    main()
