"""A bare estimate on the page, such as the difference that `mc.compare` gives."""

from collections.abc import Iterator, Sequence

from mcpure.core.estimate import Estimate
from mcpure.exact.assessment import interval_of
from mcpure.reporting import charts, words
from mcpure.reporting.blocks import Answer, Block
from mcpure.reporting.entries import Entry
from mcpure.reporting.sections import Kind
from mcpure.reporting.shared_blocks import figure


def _answer(entry: Entry) -> Answer:
    estimate, figures, notes = entry.estimate, {}, []
    if ends := interval_of(estimate):
        figures["95% interval"] = words.interval(estimate)
        side = "lies above" if ends[0] > 0 else "lies below" if ends[1] < 0 else "includes"
        notes.append(f"The interval {side} zero.")
    notes += map(words.sentence, filter(None, (estimate.no_interval, estimate.caveat)))
    figures["Standard error"] = words.number(estimate.stderr, 2)
    figures["Runs" if entry.repeated else "Count"] = f"{estimate.count:,}"
    quantity = "Mean over runs" if entry.repeated else "Mean"
    value = words.measured(estimate.mean, estimate.stderr)
    return Answer(entry.label, quantity, value, figures.items(), (), notes)


def _side_by_side(entries: Sequence[Entry]) -> Iterator[Block]:
    yield figure("Estimates", "", charts.returns(entries))


KIND = Kind(Estimate, "Estimates", _answer, side_by_side=_side_by_side)
