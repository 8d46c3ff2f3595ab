"""What the command takes. Only the standard library is loaded here, so that help is instant."""

import argparse
import ast
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from mcpure import __version__

LEARNERS = {
    "epsilon-greedy": "EpsilonGreedy",
    "exploring-starts": "ExploringStarts",
    "adaptive-starts": "AdaptiveStarts",
    "off-policy": "OffPolicy",
}
EPISODES = 100_000

_WORDS = {"true": "True", "false": "False", "none": "None", "null": "None"}

_ENVIRONMENTS = """\
environments:
  blackjack, blackjack:gymnasium, blackjack:sutton-barto, gridworld, one-state-loop,
  racetrack, racetrack:chicane, racetrack:FILE, a Gymnasium id or a stored result
"""
_POLICIES = """\
policies:
  uniform, optimal, stick-at:SUM, always:ACTION, or the file of a stored control run
"""
_EXAMPLES = {
    "blackjack": ["", "--episodes 1e8 --report big.html"],
    "predict": [
        "blackjack --policy stick-at:20 --episodes 500_000 --report values.html",
        "FrozenLake-v1 --option map_name=8x8 --policy optimal --json",
        "log.csv --column state=row,column --gamma 0.9 --csv values.csv",
    ],
    "control": [
        "blackjack --epsilon 0.1 --episodes 1e6 --save run.mcpure",
        "racetrack --episodes 1e9 --checkpoint race.mcpure",
    ],
    "solve": ["blackjack:sutton-barto", "blackjack --policy run.mcpure"],
    "report": ["run.mcpure values.mcpure --output study.html", "racetrack:chicane"],
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mcpure: error: {' '.join(message.split())} (see {self.prog} --help)\n")


def whole(text: str) -> int:
    """A count as people write it. A float would round a large seed.

    >>> whole("500_000"), whole("1e6"), whole("2.5e3")
    (500000, 1000000, 2500)
    """
    try:
        number = Decimal(text)
        if 0 <= number < 10**100 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(
        f"expected a whole number, 0 or more, such as 500_000 or 1e6, not {text!r}"
    )


def _limit(text: str) -> int | None:
    return None if text.lower() == "none" else whole(text)


def literal(text: str) -> Any:
    """A number, a truth value, a list or the like if it reads as one, and else the text.

    >>> literal("0.5"), literal("false"), literal("(1, -1)"), literal("8x8")
    (0.5, False, (1, -1), '8x8')
    """
    try:
        return ast.literal_eval(_WORDS.get(text.lower(), text))
    except (ValueError, SyntaxError, TypeError):
        return text


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _examples(*commands: str, most: int = 9) -> str:
    lines = (f"  mcpure {name} {rest}" for name in commands for rest in _EXAMPLES[name][:most])
    return "\n".join(["examples:", *map(str.rstrip, lines)])


def _command(commands: Any, name: str, does: str, *notes: str) -> Any:
    epilog = "\n".join([*notes, _examples(name)])
    command = commands.add_parser(
        name, help=does, description=f"{does[0].upper()}{does[1:]}.", epilog=epilog
    )
    command.add_argument("--json", action="store_true", help="print JSON in place of the summary")
    command.add_argument("--traceback", action="store_true", help="show an error's traceback")
    return command


def _environment(command: Any, what: str) -> None:
    command.add_argument("source", help=what)
    command.add_argument("--gamma", type=float, help="the discount (default: 1, or as stored)")
    _gymnasium(command)


def _gymnasium(command: Any) -> None:
    add = command.add_argument_group("Gymnasium").add_argument
    add("--option", type=_setting, action="append", metavar="NAME=VALUE", help="for gymnasium.make")
    add(
        "--time-limit", type=_limit, default=argparse.SUPPRESS, metavar="STEPS",
        help="in place of the environment's own; none lifts it",
    )  # fmt: skip


def _log(command: Any) -> None:
    add = command.add_argument_group("logs").add_argument
    add(
        "--column", type=_setting, action="append", metavar="ROLE=NAMES",
        help="the log's name for a column, such as reward=payoff or state=row,column",
    )  # fmt: skip
    add("--cut-short", choices=("keep", "drop"), help="what to do with truncated episodes")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma, if in doubt")
    add("--encoding", help="of a CSV or TSV file (default: utf-8)")


def _policy(command: Any, what: str) -> None:
    command.add_argument("--policy", help=what)
    command.add_argument(
        "--otherwise", metavar="POLICY", help="for states that a stored run never visited"
    )


def _sampling(command: Any) -> None:
    add = command.add_argument_group("sampling").add_argument
    add("--episodes", type=whole, metavar="N", help=f"how many in all (default: {EPISODES:_})")
    add("--seed", type=whole, metavar="N", help="default: 0, or that of the run resumed")
    add("--max-steps", type=whole, metavar="N", help="when to take an episode never to end")
    add("--resume", metavar="FILE", help="go on from this stored result")
    add("--checkpoint", metavar="FILE", help="store the run here as it goes; resume if it exists")
    add("--checkpoint-seconds", type=float, metavar="S", help="how often (default: 60)")
    _output(command)("--save", metavar="FILE", help="store the result")


def _output(command: Any) -> Any:
    add = command.add_argument_group("output").add_argument
    add("--report", metavar="FILE", help="write an HTML page")
    add("--csv", metavar="FILE", help="write the values as a table")
    return add


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="mcpure",
        description="Monte Carlo prediction and control, beside exact values.",
        epilog=_examples(*_EXAMPLES, most=1),
    )
    top.add_argument("--version", action="version", version=f"mcpure {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    command = _command(commands, "blackjack", "run both Blackjack exercises, and write their page")
    add = command.add_argument
    add("--episodes", type=whole, default=500_000, metavar="N", help="each (default: 500_000)")
    add("--seed", type=whole, metavar="N", help="default: 0 for prediction and 17 for control")
    add("--report", default="reports/blackjack.html", metavar="FILE", help="default: %(default)s")
    add("--save", metavar="FILE", help="store the three results")

    command = _command(commands, "predict", "estimate a policy's values", _ENVIRONMENTS, _POLICIES)
    _environment(command, "an environment, or a log of episodes")
    _policy(command, "the policy to play (default: uniform)")
    add = command.add_mutually_exclusive_group().add_argument
    add("--every-visit", action="store_true", help="average all visits, not only first ones")
    add("--target", metavar="POLICY", help="estimate this policy's values, by importance sampling")
    command.add_argument(
        "--estimator",
        choices=("weighted", "ordinary", "per-decision", "discounting-aware"),
        help="for --target (default: weighted)",
    )
    command.add_argument("--workers", type=whole, metavar="N", help="threads (default: 1)")
    _sampling(command)
    _log(command)

    command = _command(commands, "control", "learn a policy", _ENVIRONMENTS)
    _environment(command, "an environment")
    add = command.add_argument
    add("--learner", choices=LEARNERS, default="epsilon-greedy", help="default: %(default)s")
    add("--epsilon", type=float, help="how often to explore (default: 0.1; off-policy, 0.3)")
    add("--step-size", type=float, metavar="ALPHA", help="a constant, in place of the average")
    add("--initial", type=float, metavar="VALUE", help="of an untried action (default: 0)")
    _sampling(command)

    does = "compute the best policy, or a policy's worth, exactly"
    command = _command(commands, "solve", does, _ENVIRONMENTS, _POLICIES)
    _environment(command, "an environment that has a model")
    _policy(command, "judge this policy against the best")
    _output(command)

    command = _command(commands, "report", "write one page about several results", _ENVIRONMENTS)
    add = command.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a stored result, a log to fold, or an environment to solve",
    )
    add("-o", "--output", metavar="FILE", help="default: reports/NAME.html, after the first source")
    add("--title", help="the page's heading")
    add("--gamma", type=float, help="the discount for logs and environments (default: 1)")
    _gymnasium(command)
    _log(command)
    return top
