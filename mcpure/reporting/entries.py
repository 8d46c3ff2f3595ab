"""Results with names: what users hand in, sorted into the things that get one line each."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from toolz import groupby

from mcpure.core.checks import brief, counted
from mcpure.core.estimate import Estimate
from mcpure.core.policy import Policy, TimedPolicy, missing
from mcpure.exact import Solution, Values
from mcpure.reporting.state_view import StateView
from mcpure.results.curve import over_runs
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.estimates import Keyed

Labelled: TypeAlias = tuple[str | None, Any]
Results: TypeAlias = Any
"""A result, a tuple of them from `mc.repeat`, a list of either, or a dict of label to either."""

CHOSEN_STARTS = "From chosen starts: not comparable with real play"
MOST_KEY_STATES = 100
_METHODS = {"return_distribution": "Return distribution"}
_MOST_APART = 4
"""More unnamed results than this that differ only in their seed are taken together."""


def across(values: Iterable[float]) -> Estimate:
    """The mean of independent runs' figures, with each run that has one as a sample."""
    known = [value for value in values if not math.isnan(value)]
    if (runs := len(known)) < 2:
        return Estimate(known[0] if runs else math.nan, math.inf, runs, runs)
    mean, stderr, skew_term = map(float, over_runs(np.array(known)))
    return Estimate(mean, stderr, runs, runs, skew_term)


@frozen(eq=False)
class Entry:
    """One result, or the same pipeline's results for several seeds."""

    label: str
    views: tuple[StateView, ...]
    twins: tuple[Any, ...] = ()
    """Results of other methods that agree with it in every state, and are shown with it."""

    @property
    def results(self) -> tuple[Any, ...]:
        return tuple(view.result for view in self.views)

    @property
    def first(self) -> Any:
        return self.view.result

    @property
    def repeated(self) -> bool:
        return len(self.views) > 1

    @property
    def view(self) -> StateView:
        """Charts by state draw the first seed."""
        return self.views[0]

    @property
    def view_label(self) -> str:
        return f"{self.label}, seed {self.first.origin.seeds[0]}" if self.repeated else self.label

    @property
    def played_label(self) -> str:
        """For figures of a run's own episodes."""
        return f"{self.label} (chosen starts)" if self.view.chose_starts else self.label

    def pooled(self, estimates: Sequence[Estimate]) -> Estimate:
        """One estimate from one for each seed."""
        return across(each.mean for each in estimates) if self.repeated else estimates[0]

    @property
    def fresh_return(self) -> Estimate | None:
        """Of runs without a model: what their greedy policies earned afresh, if they all end."""
        known = [each for view in self.views if (each := view.fresh_return) is not None]
        return self.pooled(known) if len(known) == len(self.views) else None

    @property
    def estimate(self) -> Estimate:
        """Of a fold, the episode's return; or else the bare estimate."""
        return self.pooled([getattr(result, "episode_return", result) for result in self.results])


def _is_result(item: object) -> bool:
    return isinstance(item, Values) or hasattr(getattr(item, "origin", None), "algorithm")


def _pipeline(item: Any) -> Hashable:
    """The same for results that differ only in their seed."""
    if not _is_result(item) or isinstance(item, Values) or len(item.origin.seeds) != 1:
        return None
    origin = item.origin  # Different things can have one name, so the fingerprints count too.
    named = origin.environment, origin.policy, origin.algorithm
    return named, origin.task_fingerprint, origin.method_fingerprint


def _are_repeats(items: Sequence[Any]) -> bool:
    pipelines = set(map(_pipeline, items))
    if len(pipelines) != 1 or None in pipelines:
        return False
    return len({item.origin.seeds for item in items}) == len(items)


def _flat(item: Any, label: str | None) -> Iterator[Labelled]:
    """Results and estimates come out in tuples, of one or of several seeds."""

    def under(name: object) -> str:
        return str(name) if label is None else f"{label}, {name}"

    if isinstance(item, Entry):
        yield item.label, item
    elif _is_result(item) or isinstance(item, Estimate):
        yield label, (item,)
    elif hasattr(item, "report_items"):
        yield from _flat(item.report_items(), label)
    elif isinstance(item, Mapping) and not isinstance(item, Keyed | Policy | TimedPolicy):
        for name, each in item.items():
            yield from _flat(each, under(name))
    elif not isinstance(item, tuple | list):
        yield label, item
    elif _are_repeats(item) or (item and all(type(each) is Estimate for each in item)):
        yield label, tuple(item)
    else:
        for number, each in enumerate(item, 1):
            yield from _flat(each, label if label is None or len(item) == 1 else under(number))


def _seeds_together(items: list[Labelled]) -> Iterator[Labelled]:
    def key(each: Labelled) -> Hashable:
        label, item = each
        alone = label is None and isinstance(item, tuple) and len(item) == 1
        return (_pipeline(item[0]), item[0].episodes) if alone and _pipeline(item[0]) else None

    groups = {k: [item[0] for _, item in g] for k, g in groupby(key, items).items() if k}
    pools = {k: g for k, g in groups.items() if len(g) > _MOST_APART and _are_repeats(g)}
    for each in items:
        if (pool := pools.get(key(each))) is None:
            yield each
        elif each[1][0] is pool[0]:
            yield None, tuple(pool)


def method_name(result: Any) -> str:
    """A result's method: a fold in words, and a learner as it would be written."""
    if isinstance(result, Values):
        return "Exact optimum" if isinstance(result, Solution) else "Exact values"
    method = result.origin.algorithm
    if isinstance(result, Run):
        return repr(method)
    if step_size := method.setting("step_size"):
        lambda_ = method.setting("lambda_")
        return (
            f"TD({float(lambda_):g}), α = {step_size}" if lambda_ else f"Constant α = {step_size}"
        )
    name = _METHODS.get(method.name) or str(method.name.replace("_", "-").capitalize())
    estimator = method.setting("estimator")
    return f"{name}, {estimator[1:-1].replace('_', ' ')}" if estimator else name


def policy_name(result: Any) -> str:
    """The policy whose values these are, if it has a name."""
    if isinstance(result, Values):
        return "" if isinstance(result, Solution) else result.policy_name
    return result.origin.algorithm.target or result.origin.policy or ""


def _traits(results: tuple[Any, ...]) -> tuple[str, ...]:
    first, view = results[0], StateView(results[0])
    if isinstance(first, Estimate):
        return ("Estimate",)
    traits = method_name(first), policy_name(first), view.environment, f"γ = {view.gamma:g}"
    if isinstance(first, Values):
        return traits
    seed = f"seed {first.origin.seeds[0]}" if first.origin.seeds else ""
    seeds = counted(len(results), "seed") if len(results) > 1 else seed
    return *traits, counted(first.episodes, "episode"), seeds


def _default_labels(groups: list[tuple[Any, ...]]) -> list[str]:
    """Just the traits that tell these results apart; the method, if none does."""
    traits = list(map(_traits, groups))
    telling: list[int] = []

    def labels(columns: list[int]) -> list[str]:
        return [", ".join(filter(None, (row[i] for i in columns))) or row[0] for row in traits]

    for column in range(len(traits[0])):
        if len(set(labels([*telling, column]))) > (len(set(labels(telling))) if telling else 1):
            telling.append(column)
    return labels(telling)


def _view(result: Any, solved: dict[Hashable, StateView]) -> StateView:
    """Results on one task share a solution, which under a time limit is large."""
    view = StateView(result)
    if isinstance(result, Estimate) or view.table is None:
        return view
    first = solved.setdefault((view.table, view.gamma), view)
    return view if first is view else StateView(result, first)


def gathered(items: Sequence[Any]) -> Iterator[Labelled]:
    """`items` in order, each with its label, and with results made into `Entry` records."""
    flat = list(_seeds_together([each for item in items for each in _flat(item, None)]))
    unnamed = {at: it for at, (label, it) in enumerate(flat) if label is None and type(it) is tuple}
    defaults: dict[int, str] = {}
    kinds = groupby(lambda at: isinstance(unnamed[at][0], Values) or type(unnamed[at][0]), unnamed)
    for alike in kinds.values():
        defaults |= zip(alike, _default_labels([unnamed[at] for at in alike]), strict=True)
    taken: Counter[str] = Counter()
    solved: dict[Hashable, StateView] = {}
    for at, (label, item) in enumerate(flat):
        if isinstance(item, tuple):
            base = label = defaults[at] if label is None else label
            while taken[label]:
                taken[base] += 1
                label = f"{base} ({taken[base]})"
            taken[label] += 1
            item = Entry(label, tuple(_view(result, solved) for result in item))
        yield label, item


def entries_of(results: Results, chart: str, *kinds: type) -> list[Entry]:
    """The entries that a chart is to draw, which must hold results of these kinds, or of any."""
    kinds = kinds or (Prediction, Run, Values)
    entries = [item for _, item in gathered([results])]
    for entry in entries or [results]:
        if not isinstance(entry, Entry) or not isinstance(entry.first, kinds):
            wrong = entry.first if isinstance(entry, Entry) else entry
            expected = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(
                f"mc.charts.{chart} draws a {expected}, or a list or dict of them, "
                f"not {brief(wrong)}"
            )
    return entries


def checked_states(entries: Sequence[Entry], states: Iterable[Hashable]) -> list[Hashable]:
    """A user's key states. One that no model has is a slip, and not merely unvisited."""
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise TypeError(f"key states are a list of states, not {brief(states)}")
    listed = list(states)
    if len(listed) > MOST_KEY_STATES:
        raise ValueError(f"choose at most {MOST_KEY_STATES} key states, not {len(listed):,}")
    tables = [entry.view.table for entry in entries if _is_result(entry.first)]
    indexes = [table.index for table in tables if table] if all(tables) else []
    for state in listed:
        if not isinstance(state, Hashable):
            raise TypeError(f"a key state must be hashable, not {brief(state)}; use a tuple")
        if indexes and all(index.state_number(state) is None for index in indexes):
            raise missing(state, indexes[0].states[0], "key state")
    return list(dict.fromkeys(listed))
