"""Estimate a policy's values."""

from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli import logs, outputs, policies, sampling, sources
from mcpure.cli.options import given, refuse, whole

EXAMPLES = (
    "predict blackjack --policy stick-at:20 --episodes 500_000 --report values.html",
    "predict FrozenLake-v1 --option map_name=8x8 --policy optimal --json",
    "predict log.csv --column state=row,column --gamma 0.9 --csv values.csv",
)
NOTES = (sources.HELP, policies.HELP)

_ESTIMATORS = ("weighted", "ordinary", "per-decision", "discounting-aware")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="an environment, or a log of episodes")
    policies.add_arguments(parser, "the policy to play (default: uniform)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--every-visit", action="store_true", help="average all visits, not only first ones")
    add("--target", metavar="POLICY", help="estimate this policy's values, by importance sampling")
    add = parser.add_argument
    add("--estimator", choices=_ESTIMATORS, help="for --target (default: weighted)")
    add("--workers", type=whole, metavar="N", help="threads (default: 1)")
    for group in (sources, sampling, outputs, logs):
        group.add_arguments(parser)


def _fold(options: Namespace, task: Any, settings: dict[str, Any]) -> Any:
    if options.target is None:
        refuse(options, ["estimator"], "without --target")
        return (mc.every_visit if options.every_visit else mc.first_visit)(**settings)
    target = policies.named(options.target, task, settings["gamma"], options.otherwise)
    return mc.off_policy(target, (options.estimator or "weighted").replace("-", "_"), **settings)


def run(options: Namespace) -> object:
    paths = outputs.checked(options)
    policies.check(options)
    if sources.is_log(options.source):
        playing = ("policy", "workers", *sampling.OPTIONS, *sources.OPTIONS)
        refuse(options, playing, "to a log, which is not played")
        fold = _fold(options, None, sampling.settings(options, mc.Prediction, 1.0)[1])
        return outputs.deliver(fold(logs.read(options.source, options)), paths)
    task, gamma = sources.environment(options)
    sample, keep = sampling.settings(options, mc.Prediction, gamma)
    word = "uniform" if options.policy is None else options.policy
    policy = policies.named(word, task, keep["gamma"], options.otherwise)
    fold = _fold(options, task, keep | given(options, "workers"))
    return outputs.deliver(fold(mc.play(policy, **sample)(task)), paths)
