"""From words on the command line to policies."""

from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli.built_in import in_options
from mcpure.cli.files import RESULT, kind_of, one_stored
from mcpure.cli.imports import imported, is_reference
from mcpure.cli.options import given, literal, refuse
from mcpure.cli.sources import is_file

HELP = """\
policies:
  uniform, optimal, stick-at:SUM, always:ACTION, FILE.py:NAME, module:NAME,
  or the file of a stored control run; for the casino, also basic or a chart's file
"""


def add_arguments(parser: ArgumentParser, purpose: str) -> None:
    add = parser.add_argument
    add("--policy", help=purpose)
    add("--otherwise", metavar="POLICY", help="for states that a stored run never visited")


def check(options: Namespace) -> None:
    if not any(map(is_file, given(options, "policy", "target").values())):
        refuse(options, ["otherwise"], "without a policy from a stored run")


def _table_of(task: Any) -> Any:
    """The task's model, if it has one."""
    from mcpure.sampling.task import task_of

    return None if task is None else task_of(task, "mc.play").table


def _action(word: str, task: Any) -> Any:
    """An action as it is written, or by the name that a layout or an enum gives it."""
    from mcpure.core.labels import as_label

    action = as_label(literal(word))
    if not isinstance(action, str) or (table := _table_of(task)) is None:
        return action
    actions, moves = table.index.actions, getattr(table.drawing, "moves", ())
    names = {str(getattr(each, "name", each)).lower(): each for each in actions}
    names |= {move.name.lower(): move.action for move in moves}
    return action if action in actions else names.get(action.lower(), action)


def chart(path: str, rules: Any, legend: dict[str, str] | None = None) -> Any:
    from mcpure.envs.casino import read_chart

    try:
        return read_chart(path, legend, rules=rules)
    except ValueError as error:
        raise ValueError(in_options(str(error))) from error


def _for_the_casino(word: str, task: Any) -> Any:
    from mcpure.envs import casino

    if word == "basic":
        return casino.basic_strategy(task.rules)
    try:
        return chart(word, task.rules)
    except ValueError as error:
        if "--legend" in str(error):
            error.add_note("mcpure casino takes that, and its --csv writes the usual codes")
        raise


def _is_casino(task: Any) -> bool:
    from mcpure.envs.casino import Casino

    return isinstance(task, Casino)


def named(word: str, task: Any, gamma: float, otherwise: str | None = None) -> Any:
    """The policy that `word` names. `task` is None for a log."""
    name, _, argument = word.partition(":")
    if name == "stick-at" and argument.isdecimal():
        if task is not None and "blackjack" not in repr(task).lower():
            raise ValueError(f"{word} is a policy for Blackjack, not for {task!r}")
        from mcpure.envs.blackjack import stick_at

        return stick_at(int(argument))
    if name == "always" and argument:
        action = _action(argument, task)

        def always(state: object) -> Any:
            return action

        always.__name__ = f"always({action!r})"
        return always
    if word in ("uniform", "optimal"):
        if task is None:
            raise ValueError(f"the policy {word} needs an environment; a log does not describe one")
        return mc.uniform if word == "uniform" else mc.exact.solve(task, gamma).policy
    if name not in ("stick-at", "always") and is_reference(word):
        return imported(word)
    if (word == "basic" or (is_file(word) and kind_of(word) != RESULT)) and _is_casino(task):
        return _for_the_casino(word, task)
    if not is_file(word):
        raise ValueError(
            "a policy is uniform, optimal, stick-at:SUM, always:ACTION, FILE.py:NAME, "
            f"module:NAME or the file of a stored control run, not {word!r}"
        )
    return _greedy(word, task, None if otherwise is None else named(otherwise, task, gamma))


def _greedy(path: str, task: Any, otherwise: Any) -> Any:
    run = one_stored(path, mc.Run)
    learned = run.policy
    table = _table_of(task) if learned else None
    if table is not None and not any(state in learned for state in table.index.states):
        raise ValueError(
            f"the run in {path} is of {run.origin.environment}, and knows no state of {table.name}"
        )
    if otherwise is not None:
        return learned.otherwise(otherwise)

    def greedy(state: object) -> Any:
        if state not in learned:
            raise ValueError(
                f"the run in {path} never visited a state that is reached; "
                "add --otherwise uniform to act at random in such states"
            )
        return learned[state]

    greedy.__name__ = f"greedy({path})"
    return greedy
