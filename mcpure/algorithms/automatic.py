"""The default learner, and how it adjusts itself between rounds of episodes."""

import math
from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from mcpure.algorithms.action_values import ActionValues
from mcpure.algorithms.adaptive_starts import starts_by_doubt
from mcpure.algorithms.automatic_control import BY_PAIR, ROUND, AutomaticControl, revalue
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.learner import Learner, Round
from mcpure.algorithms.schedules import Schedule
from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.moments import summary

K = dict(g=.08, c=6., cl=3., opt=1, temp=.5, cheap=.5, gate=1., lcb=0., wl=1.2, lam=100., ch=.5, beta=0., eta=.2, cmax=16, dbg=0, cmin=.7)
_GOLDEN = (math.sqrt(5) - 1) / 2


def _epsilons(episode: Floats) -> Floats:
    spread = episode * _GOLDEN
    return (spread - np.floor(spread)) ** 2


@frozen(repr=False)
class Automatic(Learner):
    """The default learner."""

    weighs_returns: ClassVar[bool] = True

    def init(self, q: ActionValues, gamma: float) -> AutomaticControl:
        now = np.zeros(1, ROUND)
        now["horizon"], now["forgetting"] = 100, 6
        return AutomaticControl(q, np.zeros(len(q.pairs), BY_PAIR), now)

    def initial_value(self) -> float:
        return LARGEST_REWARD**2 if K["opt"] else -math.inf

    def exploration(self) -> Schedule:
        return _epsilons

    def counts_every_visit(self) -> bool:
        return True

    def round_after(self, episodes: int, pairs: int) -> float:
        return max(20, pairs // 64, int(K["g"] * episodes))

    def begin_round(self, state: Any, round: Round) -> Floats | None:
        if not round.done:
            return None
        now, q = state.round[0], state.q
        if not now["own_episodes"]:
            return None
        length = now["own_steps"] / now["own_episodes"]
        if not now["chosen_starts"]:
            now["own_steps"] /= 4
            now["own_episodes"] /= 4
            state.pairs["visits"] *= 0.8
        sampled = summary(q.returns)
        weight = q.returns["weight"] * np.exp2(q.returns["scale"] - now["log_weight"])
        tried = weight > 0
        variance = np.where(np.isfinite(sampled.stderr), sampled.stderr, 0) ** 2 * np.maximum(sampled.effective - 1, 0)
        mean = np.average(sampled.mean[tried], weights=weight[tried])
        spread = math.sqrt(np.average(variance[tried] + (sampled.mean[tried] - mean) ** 2, weights=weight[tried]))
        if K["beta"]:
            old = state.pairs["old_weight"]
            ok = (old > 3) & (weight > old + 0.5) & (variance > 0)
            if ok.sum() > 1:
                w, o = weight[ok], old[ok]
                t = (sampled.mean[ok] - state.pairs["old_value"][ok]) * w / (w - o) / sampled.stderr[ok]
                beta = np.average(np.clip(t, -10, 10), weights=(w - o) / w)
                now["forgetting"] = np.clip(now["forgetting"] * math.exp(K["eta"] * np.clip(abs(beta) / K["beta"] - 1, -1, 1)), K["cmin"], K["cmax"])
                if K["dbg"]: print(f"{round.done}:{beta:.2f}/{now['forgetting']:.1f}", end=" ")
        else:
            now["forgetting"] = min(K["c"], K["cl"] * math.log(length) + 0.5)
        rise = now["forgetting"] * math.log2(1 + round.episodes / round.done)
        now["log_weight"] += rise
        state.pairs["old_weight"], state.pairs["old_value"] = weight * 2**-rise, np.nan_to_num(sampled.mean)
        now["lowest"] = sampled.mean[tried].min()
        now["step_cost"] = spread / length * min(0.1, K["lam"] / round.done)
        now["horizon"] = min(20 + 8 * length, 1.5 * now["horizon"])
        _weigh_doubts(state, weight, sampled.effective, variance, length, K["temp"] * 1.0, K["cheap"] * 1.0, K["gate"] * 1.0, K["lcb"] * 1.0)
        now["credit"] += length ** -K["ch"]
        now["chosen_starts"] = chosen = now["credit"] >= 1 and round.startable.any()
        now["credit"] %= 1
        now["latest_try"] = 0 if chosen else K["wl"] * length
        if not chosen:
            return None
        estimates = round.estimates()
        state_of = estimates.index.state_of
        visits = np.bincount(state_of, state.pairs["visits"]) + 0.1
        weights = starts_by_doubt(estimates, sampled.effective, round.episodes, visits[state_of])
        return weights * round.startable[state_of]


@kernel
def _weigh_doubts(learner: Any, weight: Floats, effective: Floats, variance: Floats, length: float, temp: float, cheap: float, gate: float, lcb: float) -> None:
    q, now = learner.q, learner.round[0]
    for state in range(len(q.first_pair)):
        first, best = np.int64(q.first_pair[state]), -1
        for pair in range(first, first + q.action_count[state]):
            if weight[pair] > 0 and (best < 0 or q.pairs[pair].score > q.pairs[best].score):
                best = pair
        if best < 0:
            continue
        stuck = gate * now.repeats * learner.pairs[best].overlong ** 2
        best_error = variance[best] / effective[best]
        for pair in range(first, first + q.action_count[state]):
            if weight[pair] == 0:
                learner.pairs[pair].retry = 1.0
                continue
            gap, n = max(q.pairs[best].value - q.pairs[pair].value, 0.0), weight[pair]
            own = (effective[pair] * variance[pair] + 2 * variance[best]) / (effective[pair] + 2)
            error = (own + 2 * gap**2 / (n + 2)) / n + best_error
            doubt = math.exp(-temp / 2 * gap**2 / error) if gap > 0 else 1.0
            cost = gap + math.sqrt(own / effective[pair] + best_error)
            affordable = cheap * math.sqrt(variance[best]) / cost / length if cost > 0 else 0.0
            learner.pairs[pair].retry = doubt * min(stuck + affordable, 1.0)
            learner.pairs[pair].margin = lcb * math.sqrt(own / effective[pair])
        for pair in range(first, first + q.action_count[state]):
            if weight[pair] > 0:
                revalue(learner, pair)
        improve(q, state)
