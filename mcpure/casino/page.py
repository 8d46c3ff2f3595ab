"""An analysis as the plain items of a report."""

from collections.abc import Iterator
from typing import Any

from mcpure.casino import drawing, wording
from mcpure.casino.analysis import Analysis, Counting, is_countable
from mcpure.casino.judging import CLOSE, Judgement
from mcpure.casino.strategy import basic_strategy
from mcpure.casino.wording import Table
from mcpure.core.checks import counted
from mcpure.envs.casino.chart import INSURANCE, Chart
from mcpure.envs.casino.game import HI_LO
from mcpure.envs.casino.layout import description
from mcpure.reporting import charts, words
from mcpure.reporting.blocks import Answer, Block, Code, Finding, Findings, Listing, Section, Text
from mcpure.reporting.count_words import percent, percent_interval
from mcpure.reporting.sections.returns_by_count import evidence, favourable
from mcpure.reporting.shared_blocks import figure


def _listing(title: str, caption: str, table: Table, names: int = 1, wide: bool = False) -> Listing:
    return Listing(title, caption, table[0], table[1:], names, wide)


def _edge(analysis: Analysis) -> Answer:
    returns, edge = analysis.returns, analysis.house_edge
    figures = {
        "95% interval": percent_interval(edge),
        "Standard deviation": words.number(returns.std),
    }
    if (exact := analysis.exact_house_edge) is not None:
        figures["Exact"] = f"{words.number(100 * exact, 5)}%"
    setup = {"Rounds": f"{returns.episodes:,}", "Seed": str(returns.origin.seeds[0])}
    label = "Basic strategy" if analysis.is_basic else repr(analysis.chart)
    quantity = "House edge: the mean loss of a flat bet"
    return Answer(label, quantity, percent(edge), figures.items(), setup.items())


def _cost(judgement: Judgement) -> Answer:
    figures = {"Cells that differ": str(len(judgement.mistakes))}
    if judgement.mistakes:
        figures["The costliest"] = repr(judgement.mistakes[0].cell)
        if judgement.rules.decks:
            figures = {"95% interval": percent_interval(judgement.cost)} | figures
    method = "Exact" if judgement.rules.decks is None else "Each action tried on the same cards"
    quantity = "What they add to the house edge"
    return Answer(
        "The chart’s mistakes",
        quantity,
        percent(judgement.cost),
        figures.items(),
        [("Method", method)],
    )


def _winnings(counting: Counting) -> Answer:
    rate = counting.price.win_rate
    figures = {"95% interval": words.interval(rate)} | wording.ramp_figures(counting)
    setup = {
        "Count": wording.count_name(counting),
        "Indices": str(len(counting.indices)),
        "Bets": wording.ramp_name(counting),
    }
    value, quantity = words.measured(rate.mean, rate.stderr), "Win rate: units won for each round"
    return Answer("Counting, with a bet ramp", quantity, value, figures.items(), setup.items())


def _strategy(judgement: Judgement) -> Iterator[Block]:
    yield Text(description(judgement.rules))
    insurance = judgement.chart.play(INSURANCE)[0].replace("insure", "take").capitalize()
    caption = f"{insurance} insurance. A pair that may not be split is played as its total."
    yield figure("What to do", caption, drawing.strategy(judgement), wide=True)
    if judgement.mistakes:
        caption = "Where the chart differs from basic strategy. Losses are shares of the bet."
        yield _listing("Mistakes", caption, wording.mistakes_table(judgement), 3, wide=True)
    if judgement.close_calls:
        caption = f"Where the next best action loses less than {CLOSE:.0%} of the bet."
        if any(float(each.gap) < 0 for each in judgement.close_calls):
            caption += " A loss below zero is an estimate that favours the next best."
        yield _listing("Close calls", caption, wording.close_calls_table(judgement), 3, wide=True)


def _round(analysis: Analysis) -> Iterator[Block]:
    returns = analysis.returns
    values, shares = returns.values, returns.probabilities
    won, even, lost = (
        words.share(shares[at].sum()) for at in (values > 0, values == 0, values < 0)
    )
    caption = f"{won} of rounds won, {even} broke even and {lost} lost."
    yield figure("What a bet of 1 wins", caption, charts.distribution(returns))
    table = [["Return", "Share of rounds", "Rounds"]]
    for value, share in zip(values.tolist(), shares.tolist(), strict=True):
        often = f"{words.number(100 * share, 3)}%", f"{share * returns.episodes:,.0f}"
        table.append([words.number(value), *often])
    yield _listing("In figures", "Doubles and splits win or lose more than the bet.", table)


def _counting(counting: Counting) -> Iterator[Block]:
    yield Findings(
        [
            Finding(
                "The true count",
                "Each card seen since the shuffle adds its tag to a running count. The true count "
                f"is that sum for each {counting.count.per} cards unseen, rounded down. "
                "The bet is fixed on it before the deal, and any indices below are played.",
            ),
            favourable(counting.by_count),
            Finding(
                "The ramp’s figures",
                "SCORE is what 100 rounds win from a bankroll of 10,000, with the unit sized for "
                "the fastest growth. The risk of ruin is the chance of ever losing the whole "
                "bankroll. Rounds sat out count as rounds. Brackets hold 95% intervals.",
            ),
        ]
    )
    yield from evidence(counting.by_count, counting.price.bets)
    if counting.indices:
        caption = (
            "Where the count changes a play, the most valuable first. At the crossing, a count "
            "that is not rounded, both plays are equally good. Gains are for a flat bet."
        )
        yield _listing("Indices", caption, wording.indices_table(counting), 3, wide=True)


def _chart_code(chart: Chart, basic: Chart) -> str:
    """By its changes to basic strategy, so that the script needs no file."""
    changes = "".join(
        f"    casino.Cell({cell.grid!r}, {cell.hand}, {cell.dealer_card}): {play!r},\n"
        for cell in basic.plays
        if (play := chart.play(cell)) != basic.play(cell)
    )
    plays = "casino.basic_strategy(rules).plays | changes"
    return f"changes = {{\n{changes}}}\nchart = casino.Chart({plays}, name={repr(chart)!r})\n"


def _script(analysis: Analysis) -> str:
    returns, counting = analysis.returns, analysis.counting
    arguments, chart = ["rules"], ""
    if not analysis.is_basic:
        arguments, chart = (
            ["rules", "chart"],
            _chart_code(analysis.chart, basic_strategy(analysis.rules)),
        )
    if counting is None:
        arguments += ["count=None"] if is_countable(analysis.rules) else []
    else:
        count = counting.count
        if count != HI_LO:
            tags = dict(count.tags)
            arguments.append(f"count=casino.Count({tags}, per={count.per}, limit={count.limit})")
        arguments += [
            f"indices={len(counting.indices)}",
            f"ramp={wording.steps(counting.price.bets)}",
            f"bankroll={counting.bankroll:.10g}",
        ]
    arguments += [f"rounds={returns.episodes:_}", f"seed={returns.origin.seeds[0]}"]
    listed = "".join(f"    {each},\n" for each in arguments)
    return (
        "import mcpure as mc\nfrom mcpure.envs import casino\n\n"
        f"rules = casino.{analysis.rules!r}\n{chart}analysis = casino.analyse(\n{listed})\n"
        "mc.save_html('casino.html')(mc.report(analysis, title='Casino Blackjack'))\n"
    )


def of_judgement(judgement: Judgement) -> list[Any]:
    return [_cost(judgement), Section("The chart", repr(judgement.chart), _strategy(judgement))]


def of_analysis(analysis: Analysis) -> list[Any]:
    counting, rounds = analysis.counting, counted(analysis.returns.episodes, "round")
    items: list[Any] = [_edge(analysis)]
    if analysis.is_basic:
        items.append(Section("Basic strategy", "", _strategy(analysis.judgement)))
    else:
        items += of_judgement(analysis.judgement)
    items.append(Section("A round’s result", rounds, _round(analysis)))
    if counting is not None:
        items += [_winnings(counting), Section("Counting", "", _counting(counting))]
    return [*items, Code(_script(analysis))]
