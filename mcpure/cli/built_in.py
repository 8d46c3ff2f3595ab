"""The environments that the command knows by name."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from mcpure.cli.options import assignment, given, keywords

NAMES = ("blackjack", "casino", "racetrack", "gridworld", "one-state-loop")

_RULES = ("simple", "gymnasium", "sutton-barto")
_TRACKS = ("bend", "chicane")


def assignments(text: str, example: str = "0=wall,1=road") -> dict[str, str]:
    try:
        return dict(map(assignment, re.split(r",(?: (?!=))?", text)))
    except ArgumentTypeError:
        raise ArgumentTypeError(f"expected such as {example}, not {text!r}") from None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("racetracks").add_argument
    add("--speeds", type=int, nargs=2, metavar=("LOW", "HIGH"), help="default: 0 4")
    marks = "what a file's marks mean, such as 0=wall,1=road,2=start,3=finish"
    add("--legend", type=assignments, metavar="MARK=KIND,...", help=marks)


def is_named(source: str) -> bool:
    return source.partition(":")[0] in NAMES


def track_file(source: str) -> str | None:
    """The FILE of racetrack:FILE."""
    name, _, variant = source.partition(":")
    return variant if name == "racetrack" and variant not in ("", *_TRACKS) else None


def _racetrack(source: str, options: Namespace) -> Any:
    from mcpure.envs.racetrack import BEND, CHICANE, Racetrack, read_track

    track = CHICANE if source == "racetrack:chicane" else BEND
    try:
        if path := track_file(source):
            track = read_track(path, options.legend)
        return Racetrack(track, **given(options, "speeds"))
    except ValueError as error:
        raise ValueError(in_options(str(error))) from error


def in_options(advice: str) -> str:
    """Advice about Python's arguments, as the command takes them.

    >>> in_options("as in legend={'0': 'wall', '1': 'road'}"), in_options("speeds=(-4, 4)")
    ("as in --legend '0=wall,1=road'", '--speeds -4 4')
    """
    advice = re.sub(r"speeds=\((\S+), (\S+)\)$", r"--speeds \1 \2", advice)
    before, found, legend = advice.rpartition("as in legend={")
    pairs = legend.removesuffix("}").replace("': '", "=").replace("', '", ",")
    return f"{before}as in --legend {pairs}" if found else advice


def _casino(options: Namespace) -> Any:
    from attrs import fields_dict

    from mcpure.envs import casino

    rules, known = keywords(options.option), fields_dict(casino.Rules)
    if unknown := [name for name in rules if name not in known]:
        raise ValueError(f"the casino's rules are {', '.join(known)}, not {unknown[0]!r}")
    return casino.Casino(casino.Rules(**rules))


def environment(source: str, options: Namespace) -> Any:
    from mcpure.envs import blackjack, examples

    name, _, variant = source.partition(":")
    if name == "racetrack":
        return _racetrack(source, options)
    if name == "blackjack":
        rules = variant.lower().replace("_", "-") or "simple"
        if rules not in _RULES:
            raise ValueError(f"blackjack's rules are {', '.join(_RULES)}, not {variant!r}")
        return blackjack.Blackjack(getattr(blackjack, rules.upper().replace("-", "_")))
    if variant:
        raise ValueError(f"{name} has no variants, so no {variant!r}")
    if name == "casino":
        return _casino(options)
    return examples.Gridworld() if name == "gridworld" else examples.OneStateLoop()
