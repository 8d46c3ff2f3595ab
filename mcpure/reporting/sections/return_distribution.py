"""A distribution of returns on the page."""

from collections.abc import Iterator, Sequence

from mcpure.reporting import cards, words
from mcpure.reporting.blocks import Answer, Block, Finding, Findings, Listing
from mcpure.reporting.charts.return_distribution import cdf, distribution, merged
from mcpure.reporting.entries import Entry
from mcpure.reporting.sections import Kind, Options
from mcpure.reporting.shared_blocks import MOST_SHOWN, about, figure
from mcpure.results.return_distribution import USUAL_SHARES, ReturnDistribution
from mcpure.statistics.risk import Statistic


def _told(statistic: Statistic) -> tuple[str, str]:
    """Its value and its interval."""
    value, low, high = (x.replace("-", "−").replace("inf", "∞") for x in statistic.written())
    return value, f"{low} to {high}"


def _answer(entry: Entry) -> Answer:
    result = merged(entry)
    mean, figures, notes = result.episode_return, {}, []
    if result.episodes:
        figures["95% interval"] = words.interval(mean)
        figures["Standard deviation"] = words.number(result.std)
        figures["Mean of the worst 5%"] = _told(result.cvar(0.05))[0]
    if result.groups:
        notes.append(f"The errors take each of {result.groups:,} groups of episodes as one sample.")
    value = words.measured(mean.mean, mean.stderr)
    return cards.card(entry, "Mean return of an episode", value, figures, notes)


def _findings(result: ReturnDistribution) -> Iterator[Finding]:
    bins = result.statistics.histogram
    low, high = words.number(bins.low[0]), words.number(bins.high[-1])
    if low == high:
        yield Finding("Spread", f"Every episode returned {low}.")
        return
    median, edge = (_told(result.quantile(share))[0] for share in (0.5, 0.05))
    text = f"The returns ran from {low} to {high}, with a median of {median}."
    if result.relative_error:
        text += f" They are rounded here, by at most {100 * result.relative_error:.2g}%."
    yield Finding("Spread", text)
    mean, interval = _told(result.cvar(0.05))
    yield Finding(
        "Risk",
        f"The worst 5% of episodes returned {edge} or less, and {mean} on average "
        f"(95% interval: {interval}).",
    )


def _table(title: str, result: ReturnDistribution) -> Listing:
    return Listing(
        title,
        "The worst episodes, up to each share, return at most the quantile. Their mean return is "
        "the conditional value at risk (CVaR).",
        ["Share", "Quantile", "95% interval", "CVaR", "95% interval"],
        [[f"{p:.0%}", *_told(result.quantile(p)), *_told(result.cvar(p))] for p in USUAL_SHARES],
    )


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    played = [entry for entry in entries if entry.first.episodes]
    shown = {entry: merged(entry) for entry in played[:MOST_SHOWN]}
    if not shown:
        return
    found = [f for entry, result in shown.items() for f in about(entry, played, _findings(result))]
    if len(played) > MOST_SHOWN:
        found.append(Finding("Not shown", f"This section has the first {MOST_SHOWN} results."))
    yield Findings(found)
    yield figure("Returns", "How often each return came.", distribution(list(shown)))
    yield figure("Distribution function", "How often it was no higher.", cdf(list(shown)))
    for entry, result in shown.items():
        yield _table(f"Quantiles: {entry.label}" if len(played) > 1 else "Quantiles", result)


KIND = Kind(ReturnDistribution, "Distribution of returns", _answer, _blocks)
