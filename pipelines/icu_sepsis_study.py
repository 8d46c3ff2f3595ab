"""Each off-policy estimator's error and coverage on ICU-Sepsis, a model of treating sepsis.

It needs the data in the package icu-sepsis: `pip install --no-deps icu-sepsis`. An episode pays 1
if the patient survives. Logs follow the clinicians' policy, called the expert. The target is 70%
the expert, and 30% the best policy among the expert's actions.
"""

import argparse
import importlib.util
import sys
import tempfile
from pathlib import Path
from statistics import fmean, median

import numpy as np

import mcpure as mc

ESTIMATORS = ("weighted", "ordinary", "per_decision", "doubly_robust", "fitted")
TERMINAL = [713, 714, 715]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="one small log")
parser.add_argument("--seeds", type=int, default=200)
parser.add_argument("--episodes", type=int, default=20_000)
options = parser.parse_args()
seeds, episodes = (1, 500) if options.quick else (options.seeds, options.episodes)

# Importing the package would need the old Gym, and only its arrays are wanted.
if (package := importlib.util.find_spec("icu_sepsis")) is None:
    print("this study needs its data: pip install --no-deps icu-sepsis", file=sys.stderr)
    sys.exit(0 if options.quick else 1)
data = np.load(Path(str(package.origin)).parent / "envs" / "assets" / "dynamics.npz")
transitions, rewards, start, chosen = (
    data[name] for name in ("tx_mat", "r_mat", "d_0", "expert_policy")
)
task = mc.from_arrays(
    transitions, rewards, start=start, terminal=TERMINAL, legal=chosen > 0,
    axes="state action next", name="ICU-Sepsis",
)  # fmt: skip
best = mc.exact.solve(task).policy
expert = {
    state: {action: chosen[state, action] for action in legal}
    for state, legal in zip(task.index.states, task.index.legal, strict=True)
}
target = {
    state: {action: 0.7 * p + 0.3 * (action == best[state]) for action, p in choice.items()}
    for state, choice in expert.items()
}
truth, baseline = (mc.exact.evaluate(task, policy).episode_return for policy in (target, expert))
print(f"exact: expert {baseline:.4f}, target {truth:.4f}; {seeds} logs of {episodes:,} episodes")

found: dict[str, list[mc.Estimate]] = {name: [] for name in (*ESTIMATORS, "fitted, less expert")}
learned: dict[int, list[tuple[float, float]]] = {1: [], 10: [], 100: []}
with tempfile.TemporaryDirectory() as folder:
    for seed in range(seeds):
        path = Path(folder, "log.parquet")
        mc.write_episodes(path)(mc.play(expert, episodes=episodes, seed=seed)(task))
        log = mc.read_episodes(path, bounds=(0, 1))
        for name in ESTIMATORS:
            found[name].append(mc.off_policy(target, name)(log).episode_return)
        found["fitted, less expert"].append(mc.compare(target, expert, estimator="fitted")(log))
        for least, values in learned.items() if seed < 10 else ():
            solution = mc.exact.solve(mc.fit_model(min_count=least)(log))
            assert isinstance(solution.policy, mc.Policy)  # The task has no time limit.
            real = mc.exact.evaluate(task, solution.policy.otherwise(expert)).episode_return
            values.append((solution.episode_return, real))

print(f"{'':20}{'bias':>9}{'RMSE':>9}{'coverage':>10}{'half-width':>12}{'no interval':>13}")
for name, estimates in found.items():
    exact = truth if name in ESTIMATORS else truth - baseline
    errors, ends = np.array(estimates) - exact, [each.interval() for each in estimates]
    print(
        f"{name:20}{errors.mean():9.4f}{np.sqrt(np.mean(errors**2)):9.4f}"
        f"{fmean(low <= exact <= high for low, high in ends):10.0%}"
        f"{median((high - low) / 2 for low, high in ends):12.4f}"
        f"{fmean(each.stderr == np.inf for each in estimates):13.0%}"
    )
for least, values in learned.items():
    claimed, real = np.mean(values, axis=0)
    print(f"learned, min_count={least}: {claimed:.4f} on its own model, and really {real:.4f}")
