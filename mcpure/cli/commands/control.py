"""Learn a policy."""

from argparse import ArgumentParser, Namespace

import mcpure as mc
from mcpure.cli import outputs, sampling, sources
from mcpure.cli.options import given, refuse

EXAMPLES = (
    "control blackjack --epsilon 0.1 --episodes 1e6 --save run.mcpure",
    "control racetrack --episodes 1e9 --checkpoint race.mcpure",
)
NOTES = (sources.HELP,)

_LEARNERS = {
    "epsilon-greedy": "EpsilonGreedy",
    "exploring-starts": "ExploringStarts",
    "adaptive-starts": "AdaptiveStarts",
    "off-policy": "OffPolicy",
}
_TUNING = ("epsilon", "step_size", "initial")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", help="an environment")
    add("--learner", choices=_LEARNERS, default="epsilon-greedy", help="default: %(default)s")
    add("--epsilon", type=float, help="how often to explore (default: 0.1; off-policy, 0.3)")
    add("--step-size", type=float, metavar="ALPHA", help="a constant, in place of the average")
    add("--initial", type=float, metavar="VALUE", help="of an untried action (default: 0)")
    for group in (sources, sampling, outputs):
        group.add_arguments(parser)


def run(options: Namespace) -> object:
    from attrs import fields_dict

    paths = outputs.checked(options)
    kind = getattr(mc, _LEARNERS[options.learner])
    unknown = [name for name in _TUNING if name not in fields_dict(kind)]
    refuse(options, unknown, f"to {options.learner}")
    learner = kind(**given(options, *_TUNING))
    task, gamma = sources.environment(options)
    sample, keep = sampling.settings(options, mc.Run, gamma)
    return outputs.deliver(mc.control(learner, **sample, **keep)(task), paths)
