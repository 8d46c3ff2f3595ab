"""Learn a policy."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import mcpure as mc
from mcpure.cli import outputs, sampling, sources
from mcpure.cli.files import is_written, one_stored
from mcpure.cli.options import given, refuse

EXAMPLES = (
    "control Taxi-v4 --episodes 1e5",
    "control blackjack --epsilon 0.1 --episodes 1e6 --save run.mcpure",
    "control racetrack --episodes 1e9 --checkpoint race.mcpure",
)
NOTES = (sources.HELP,)

_LEARNERS = {
    "automatic": "Automatic",
    "epsilon-greedy": "EpsilonGreedy",
    "exploring-starts": "ExploringStarts",
    "adaptive-starts": "AdaptiveStarts",
    "off-policy": "OffPolicy",
    "sarsa": "Sarsa",
    "q-learning": "QLearning",
}
_TUNING = ("epsilon", "step_size", "initial", "lambda_")
_SCHEDULES = {
    "harmonic": "Harmonic",
    "linear": "Linear",
    "exponential": "Exponential",
    "by-visits": "ByVisits",
}
_WHICH = "default: automatic, which needs no settings; with a learner's option, epsilon-greedy"
_EPSILON = (
    "a number (default: 0.1; off-policy, 0.3), harmonic[:SCALE], linear:START,END,EPISODES, "
    "exponential:START,END,HALF_LIFE or by-visits[:SCALE]"
)


def _epsilon(text: str) -> object:
    """A number, or a schedule such as linear:1,0.05,1e5."""
    name, _, numbers = text.partition(":")
    try:
        if name.lower() not in _SCHEDULES:
            return float(text)
        return getattr(mc, _SCHEDULES[name.lower()])(*map(float, filter(None, numbers.split(","))))
    except (TypeError, ValueError) as error:
        why = f" ({error})" if "must be" in str(error) else ""
        raise ArgumentTypeError(f"expected {_EPSILON}; not {text!r}{why}") from None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", help="an environment")
    add("--learner", choices=_LEARNERS, help=_WHICH)
    add("--epsilon", type=_epsilon, help=f"how often to explore: {_EPSILON}")
    add("--step-size", type=float, metavar="ALPHA", help="a constant, in place of the average")
    add("--lambda", type=float, dest="lambda_", metavar="LAMBDA", help="for sarsa (default: 0)")
    add("--initial", type=float, metavar="VALUE", help="of an untried action (default: 0)")
    for group in (sources, sampling, outputs):
        group.add_arguments(parser)


def _unnamed(options: Namespace) -> str:
    """The default learner, unless there is a run of another kind to go on from."""
    path = options.resume
    if path is None and options.checkpoint is not None and is_written(options.checkpoint):
        path = options.checkpoint
    stored = None if path is None else one_stored(path, mc.Run).origin.algorithm.name
    return next((name for name, kind in _LEARNERS.items() if kind == stored), "automatic")


def run(options: Namespace) -> object:
    from attrs import fields_dict

    paths = outputs.checked(options)
    settings = given(options, *_TUNING)
    chosen = options.learner or ("epsilon-greedy" if settings else _unnamed(options))
    kind = getattr(mc, _LEARNERS[chosen])
    unknown = [name for name in _TUNING if name not in fields_dict(kind)]
    refuse(options, unknown, f"to {chosen}")
    learner = kind(**settings)
    task, gamma = sources.environment(options)
    sample, keep = sampling.settings(options, mc.Run, gamma)
    return outputs.deliver(mc.control(learner, **sample, **keep)(task), paths)
