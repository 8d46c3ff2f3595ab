"""Find casino Blackjack's strategy, edge and counts, and write their page."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import Any

import mcpure as mc
from mcpure.cli import outputs, policies
from mcpure.cli.built_in import assignments
from mcpure.cli.options import given, refuse, whole

EXAMPLES = (
    "casino --decks 6 --hit-soft-17",
    "casino --decks 2 --surrender --natural-payout 6:5 --csv strategy.csv",
    "casino --policy my-chart.csv --count none",
    "casino --cut 260 --ramp 0=0,1=1,2=4,4=12 --bankroll 2000 --json",
)
NOTES = ()

_SWITCHES = {
    "--hit-soft-17": ("dealer_hits_soft_17", True, "the dealer hits a soft 17"),
    "--no-peek": ("peek", False, "the dealer does not look for a natural first"),
    "--surrender": ("surrender", True, "the first two cards may be given up for half the bet"),
    "--no-double-after-split": ("double_after_split", False, "a split hand may not double"),
    "--resplit-aces": ("resplit_aces", True, "split aces may be split again"),
    "--hit-split-aces": ("hit_split_aces", True, "split aces may take more than one card"),
}
_RULES = ("cut", "natural_payout", "split_hands", *(rule for rule, _, _ in _SWITCHES.values()))
_COUNTING = ("indices", "ramp", "bankroll")


def _decks(text: str) -> int | None:
    return None if text.lower() in ("infinite", "inf", "none") else whole(text)


def _payout(text: str) -> float:
    """
    >>> _payout("6:5"), _payout("3/2"), _payout("1.5")
    (1.2, 1.5, 1.5)
    """
    try:
        won, *bet = map(float, re.split("[:/]", text, maxsplit=1))
        return won / bet[0] if bet else won
    except (ValueError, ZeroDivisionError):
        raise ArgumentTypeError(f"expected such as 3:2, 6:5 or 1.5, not {text!r}") from None


def _ramp(text: str) -> dict[int, float]:
    try:
        return {int(count): float(bet) for count, bet in assignments(text).items()}
    except (ValueError, ArgumentTypeError):
        raise ArgumentTypeError(f"expected such as 1=1,2=4,3=8, not {text!r}") from None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("rules").add_argument
    add("--decks", type=_decks, default=6, metavar="N", help="1 to 8, or infinite (default: 6)")
    cut = "shuffle once N cards are gone (default: three quarters); 0 is after every round"
    add("--cut", type=whole, metavar="N", help=cut)
    add("--natural-payout", type=_payout, metavar="ODDS", help="default: 3:2")
    add("--split-hands", type=whole, metavar="N", help="the most that splits make (default: 4)")
    for flag, (rule, value, meaning) in _SWITCHES.items():
        add(flag, dest=rule, action="store_const", const=value, help=meaning)
    add = parser.add_argument_group("strategy").add_argument
    add("--policy", metavar="FILE", help="judge and play this chart (default: basic strategy)")
    codes = "what its own codes mean, such as X=surrender/hit"
    add(
        "--legend",
        type=partial(assignments, example="X=hit,Y=split"),
        metavar="CODE=PLAY,...",
        help=codes,
    )
    add = parser.add_argument_group("counting").add_argument
    add(
        "--count", metavar="TAGS", help="hi-lo (the default), none, or tags such as 2-6=1,T=-1,A=-1"
    )
    add("--indices", type=whole, metavar="N", help="how many to play (default: 20)")
    ramp = "the bet from each true count up (default: 1=1,2=2,3=4,4=6,5=8)"
    add("--ramp", type=_ramp, metavar="COUNT=BET,...", help=ramp)
    add("--bankroll", type=float, metavar="UNITS", help="for the risk of ruin (default: 1000)")
    add = parser.add_argument_group("sampling").add_argument
    add("--rounds", "--episodes", type=whole, metavar="N", help="default: 50_000_000")
    add("--seed", type=whole, metavar="N", help="default: 0")
    add("--workers", type=whole, metavar="N", help="threads (default: 1)")
    add = parser.add_argument_group("output").add_argument
    add("--report", default="reports/casino.html", metavar="FILE", help="default: %(default)s")
    add("--csv", metavar="FILE", help="write the chart")
    add("--save", metavar="FILE", help="store the distribution and the returns by count")


def _count(text: str | None) -> Any:
    from mcpure.casino.hand_names import dealer_ranks
    from mcpure.envs import casino

    named = {"hi-lo": casino.HI_LO, "hilo": casino.HI_LO, "none": None}
    if text is None or text.lower() in named:
        return named[(text or "hi-lo").lower()]
    expected = f"--count is hi-lo, none, or tags such as 2-6=1,T=-1,A=-1, not {text!r}"
    try:
        tagged = [(dealer_ranks(cards), float(tag)) for cards, tag in assignments(text).items()]
    except (ValueError, ArgumentTypeError):
        raise ValueError(expected) from None
    tags = {(min(rank, 10), tag) for ranks, tag in tagged for rank in ranks}
    if not all(ranks for ranks, _ in tagged) or len(dict(tags)) < len(tags):
        raise ValueError(f"{expected}; each value of card has one tag")
    return casino.Count(dict(sorted(tags)))


def run(options: Namespace) -> object:
    from attrs import evolve

    from mcpure.casino.analysis import is_countable
    from mcpure.cli import casino_summary
    from mcpure.envs import casino

    paths, count = outputs.checked(options), _count(options.count)
    rules = casino.Rules(decks=options.decks, **given(options, *_RULES))
    if count is None:
        refuse(options, _COUNTING, "without a count")
    elif not is_countable(rules):
        refuse(options, ("count", *_COUNTING), "where every round has a fresh shoe")
    chart = None
    if options.policy in (None, "basic"):
        refuse(options, ["legend"], "without a chart's file")
    else:
        chart = evolve(policies.chart(options.policy, rules, options.legend), name=options.policy)
    settings = given(options, *_COUNTING, "rounds", "seed", "workers")
    analysis = casino.analyse(rules, chart, count=count, **settings)
    if "save" in paths:
        counted = [analysis.counting.by_count] if analysis.counting else []
        results: Any = (analysis.returns, *counted)
        mc.save(paths["save"])(results)
    if "csv" in paths:
        casino.write_chart(analysis.chart, paths["csv"])
    mc.save_html(paths["report"])(mc.report(analysis, title="Casino Blackjack"))
    return casino_summary.of(analysis, paths)
