"""What `mcpure casino` prints."""

from collections.abc import Iterable, Iterator
from typing import Any

from attrs import asdict
from toolz import groupby

from mcpure import __version__
from mcpure.casino import wording
from mcpure.casino.analysis import Analysis, Counting
from mcpure.casino.hand_names import DECIDING
from mcpure.casino.judging import Alternative, Judgement
from mcpure.casino.wording import Shown
from mcpure.cli.summaries import Data, Summary, table
from mcpure.core.estimate import Estimate
from mcpure.core.labels import for_json
from mcpure.envs.cards import Card
from mcpure.envs.casino.chart import INSURANCE
from mcpure.envs.casino.layout import UP_CARDS
from mcpure.reporting import words
from mcpure.reporting.count_words import percent, percent_interval

_MOST_MISTAKES = 10
_KEY = (
    "  S stick, H hit, D double, P split, R surrender; Dh: double, or else hit\n"
    "  * a close call; ! differs from basic strategy"
)
_ASCII = str.maketrans({"−": "-", "–": "-", "∞": "inf"})


def _marked(cell: Shown) -> str:
    return f"{cell.code}{'!' if cell.mistake else '*' if cell.close_call else ''}".ljust(3)


def _grids(judgement: Judgement) -> str:
    rows = []
    for grid, lines in groupby(lambda line: line.grid, wording.chart_lines(judgement)).items():
        rows.append([wording.TITLES[grid], *(repr(Card(card)) for card in UP_CARDS)])
        rows += [[line.label, *map(_marked, line.cells)] for line in lines]
        rows.append([""] * len(rows[0]))
    insurance = f"  Insurance: {judgement.chart.play(INSURANCE)[0]}"
    return f"{table(rows)}\n{insurance}\n{_KEY}"


def _told(estimate: Estimate) -> str:
    if estimate.stderr == 0:
        return percent(estimate)
    return f"{percent(estimate)} (95%: {percent_interval(estimate)})"


def _text(analysis: Analysis) -> Iterator[str]:
    judgement, returns, counting = analysis.judgement, analysis.returns, analysis.counting
    name = "Basic strategy" if analysis.is_basic else repr(analysis.chart)
    yield f"{name} on {analysis.rules!r}\n{_grids(judgement)}"
    if mistakes := len(judgement.mistakes):
        cut = f", the {_MOST_MISTAKES} costliest of {mistakes}" if mistakes > _MOST_MISTAKES else ""
        yield f"Mistakes{cut}\n{table(wording.mistakes_table(judgement)[: _MOST_MISTAKES + 1])}"
    figures = {"house edge": _told(analysis.house_edge)}
    if (exact := analysis.exact_house_edge) is not None:
        figures["exactly"] = f"{words.number(100 * exact, 5)}%"
    if not analysis.is_basic:
        figures["of which mistakes"] = _told(judgement.cost)
    figures["standard deviation"] = words.number(returns.std)
    sample = f"{returns.episodes:,} rounds, seed {returns.origin.seeds[0]}"
    yield f"A flat bet: {sample}\n{table(figures.items())}"
    if counting is not None:
        rate = counting.price.win_rate
        mean = words.measured(rate.mean, rate.stderr)
        figures = {"bets": wording.ramp_name(counting)}
        figures["win rate"] = f"{mean} a round (95%: {words.interval(rate)})"
        figures |= {
            words.inline(name): text for name, text in wording.ramp_figures(counting).items()
        }
        played = f"{wording.count_name(counting)}, {len(counting.indices)} indices"
        yield f"Counting: {played}, {sample}\n{table(figures.items())}"


def _figure(value: float, interval: Iterable[float]) -> Data:
    return dict(zip(("value", "low", "high"), map(for_json, (value, *interval)), strict=True))


def _estimate(estimate: Estimate | None) -> Data | None:
    if estimate is None:
        return None
    figures = estimate.mean, estimate.stderr, *estimate.interval()
    return dict(zip(("mean", "stderr", "low", "high"), map(for_json, figures), strict=True))


def _alternative(each: Alternative) -> Data:
    plays = {"play": each.play, "best": each.best}
    return asdict(each.cell) | plays | {"gap": _estimate(each.gap), "cost": _estimate(each.cost)}


def _counting(counting: Counting) -> Data:
    price, bankroll, frequency = counting.price, counting.bankroll, counting.by_count.frequency
    return {
        "tags": [{"card": card, "tag": tag} for card, tag in counting.count.tags],
        "indices": [
            asdict(index.cell)
            | {name: getattr(index, name) for name in ("play", "true_count", "above", "worth")}
            | {"crossing": _estimate(index.crossing)}
            for index in counting.indices
        ],
        "by_count": [
            {"true_count": count, "bet": price.bets[count], "return": _estimate(mean)}
            | {"frequency": _estimate(frequency[count])}
            for count, mean in counting.by_count.returns.items()
        ],
        "win_rate": _estimate(price.win_rate),
        "std": price.std,
        "mean_bet": price.mean_bet,
        "flat_bet": _estimate(price.flat_bet),
        "score": _figure(price.score, price.score_interval()),
        "bankroll": for_json(bankroll),
        "risk_of_ruin": _figure(
            price.risk_of_ruin(bankroll), price.risk_of_ruin_interval(bankroll)
        ),
    }


def _data(analysis: Analysis) -> Data:
    judgement, returns = analysis.judgement, analysis.returns
    cells = [*(row.against(card) for row in DECIDING for card in UP_CARDS), INSURANCE]
    shares: Any = zip(returns.values.tolist(), returns.probabilities.tolist(), strict=True)
    return {
        "kind": "casino",
        "rules": asdict(analysis.rules),
        "policy": repr(analysis.chart),
        "episodes": returns.episodes,
        "seeds": returns.origin.seeds,
        "version": __version__,
        "house_edge": _estimate(analysis.house_edge),
        "exact_house_edge": analysis.exact_house_edge,
        "std": for_json(returns.std),
        "distribution": [{"return": value, "share": share} for value, share in shares],
        "chart": [asdict(cell) | {"play": analysis.chart.play(cell)} for cell in cells],
        "cost": _estimate(judgement.cost),
        "mistakes": list(map(_alternative, judgement.mistakes)),
        "close_calls": list(map(_alternative, judgement.close_calls)),
        "counting": analysis.counting and _counting(analysis.counting),
    }


def of(analysis: Analysis, written: dict[str, str]) -> Summary:
    return Summary(
        lambda: "\n\n".join([*_text(analysis), f"Wrote {', '.join(written.values())}"]).translate(
            _ASCII
        ),
        lambda: {"results": [_data(analysis)], "written": written},
    )
