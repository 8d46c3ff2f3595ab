"""Off-policy results on the page: the estimators side by side, their weights, and the support."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from toolz import unique

from mcpure.reporting import words
from mcpure.reporting.blocks import Block, Finding, Findings, Listing
from mcpure.reporting.charts.weights import weight_tail
from mcpure.reporting.entries import Entry
from mcpure.reporting.sections import Options
from mcpure.reporting.shared_blocks import MOST_SHOWN, about, figure
from mcpure.results.diagnostics import Diagnostics


def _verdict(caveat: str) -> str:
    return caveat.partition(";")[0]


def _side_by_side(entries: Sequence[Entry]) -> Listing:
    rows = [
        (
            entry.label,
            _verdict(entry.estimate.caveat).partition(",")[0] or "as sampled",
            words.measured(entry.estimate.mean, entry.estimate.stderr),
            words.interval(entry.estimate),
        )
        for entry in entries
    ]
    caption = "Where fitted disagrees with sound importance sampling, states may not be Markov."
    head = "Result", "Its error is", "Return", "95% interval"
    return Listing("Estimators side by side", caption, head, rows, names=2, wide=True)


def _by_the_model(diagnostics: Diagnostics) -> Listing:
    rows = [
        (name.replace("_", " "), words.number(stderr, 2) if stderr < math.inf else "no use")
        for name, stderr in diagnostics.stderrs.items()
    ]
    caption = (
        "The standard error of each kind of importance sampling on so many episodes, worked out "
        "on the model. Doubly robust is given the right guesses."
    )
    return Listing(
        "What each estimator can do here", caption, ("Estimator", "Standard error"), rows
    )


def _figures(entries: Sequence[Entry]) -> Listing:
    found = [entry.first.diagnostics.figures for entry in entries]
    rows = [
        (name.capitalize(), *(each.get(name, words.ABSENT) for each in found))
        for name in unique(name for each in found for name in each)
    ]
    caption = (
        "The effective sample size is how many equally weighted episodes would say as much. If the "
        "model's is far less, the heaviest weights are yet to come. Weights should average 1."
    )
    head = ("", *(entry.view_label if len(entries) > 1 else "Figure" for entry in entries))
    return Listing("Weights and support", caption, head, rows, wide=len(entries) > 1)


def _findings(entry: Entry) -> Iterator[Finding]:
    result = entry.first
    if untried := result.diagnostics.untried_episodes:
        yield Finding(
            "Support",
            f"Of the target's episodes, {words.share(untried)} come to an action that these "
            "episodes never tried there.",
        )
    caveats = Counter(result.v.caveats[number] for number in result.v.numbers.tolist())
    if doubted := caveats.total() - caveats.pop("", 0):
        usual = caveats.most_common(1)[0][0]
        yield Finding(
            "States in doubt",
            f"Of {len(result.v):,} states, {doubted:,} have a wider interval than their episodes "
            f"alone would give. A typical one says: {usual}.",
        )


def extra(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    own = [e for e in entries if getattr(e.first, "diagnostics", None) and e.first.episodes]
    if not own:
        return
    if len(own) > 1:
        yield _side_by_side(own)
    # Estimators of one target on one log mostly share their weights.
    distinct = list(unique(own, lambda e: tuple(e.first.diagnostics.figures.items())))[:MOST_SHOWN]
    yield Findings([found for e in distinct for found in about(e, distinct, _findings(e))])
    yield _figures(distinct)
    if weighed := [entry for entry in distinct if len(entry.first.diagnostics.tail[0])]:
        caption = "The higher the curve, the fewer episodes carry the estimate."
        yield figure("The weights' tail", caption, weight_tail(weighed))
        if weighed[0].first.diagnostics.stderrs:
            yield _by_the_model(weighed[0].first.diagnostics)
