"""Returns by true count on the page."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from mcpure.reporting import cards, words
from mcpure.reporting.blocks import Answer, Block, Figure, Finding, Findings, Listing
from mcpure.reporting.charts.by_count import frequency_by_count, return_by_count
from mcpure.reporting.count_words import count_label, percent, percent_interval, signed
from mcpure.reporting.entries import Entry
from mcpure.reporting.sections import Kind, Options
from mcpure.reporting.shared_blocks import MOST_SHOWN, about, figure
from mcpure.results.returns_by_count import ReturnsByCount


def _merged(entry: Entry) -> ReturnsByCount:
    result: ReturnsByCount = entry.first
    return result.merge(*entry.results[1:]) if entry.repeated else result


def _answer(entry: Entry) -> Answer:
    mean = _merged(entry).episode_return
    figures = {"95% interval": percent_interval(mean)}
    return cards.card(entry, "Mean return of a flat bet", percent(mean), figures, ())


def favourable(result: ReturnsByCount) -> Finding:
    frequency = result.frequency
    ahead = [count for count, mean in result.returns.items() if mean.interval()[0] > 0]
    text = "At no count is the return’s 95% interval above zero."
    if ahead:
        share = words.share(sum(frequency[count].mean for count in ahead))
        text = (
            f"The return’s 95% interval is above zero at counts that have {share} of the rounds. "
            f"The lowest of them is {signed(ahead[0])}."
        )
    return Finding("Favourable counts", text)


def evidence(
    result: ReturnsByCount, bets: Mapping[int, float] | None = None
) -> Iterator[Figure | Listing]:
    """Two charts, and their table."""
    yield figure("The edge by count", "What a bet wins on average.", return_by_count(result))
    caption = f"±{result.true_counts[-1]} hold all the counts beyond them."
    yield figure("How often each count comes", caption, frequency_by_count(result))
    head, frequency = ["True count", "Share of rounds", "Return", "95% interval"], result.frequency
    rows = [
        [
            count_label(result, count),
            f"{frequency[count]:.2%}",
            percent(mean),
            percent_interval(mean),
        ]
        + ([f"{bets[count]:g}"] if bets else [])
        for count, mean in result.returns.items()
    ]
    yield Listing(
        "By count", "The same in figures.", [*head, "Bet"] if bets else head, rows, wide=True
    )


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    played = [entry for entry in entries if entry.first.episodes]
    shown = {entry: _merged(entry) for entry in played[:MOST_SHOWN]}
    found = [
        f for entry, result in shown.items() for f in about(entry, played, [favourable(result)])
    ]
    if len(played) > MOST_SHOWN:
        found.append(Finding("Not shown", f"This section has the first {MOST_SHOWN} results."))
    yield Findings(found)
    for entry, result in shown.items():
        for block in evidence(result):
            yield evolve(block, title=f"{block.title}: {entry.label}") if len(played) > 1 else block


KIND = Kind(ReturnsByCount, "Returns by count", _answer, _blocks)
