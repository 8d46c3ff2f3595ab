"""Estimate a policy's values."""

import math
from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli import logs, outputs, policies, sampling, sources
from mcpure.cli.options import given, refuse, whole

EXAMPLES = (
    "predict blackjack --policy stick-at:20 --episodes 500_000 --report values.html",
    "predict FrozenLake-v1 --option map_name=8x8 --policy optimal --json",
    "predict log.csv --column state=row,column --gamma 0.9 --csv values.csv",
    "predict blackjack --target stick-at:20 --estimator all --report estimators.html",
    "predict blackjack --target stick-at:17 --versus stick-at:20 --estimator fitted",
    "predict gridworld --distribution --report risk.html",
)
NOTES = (sources.HELP, policies.HELP)

_IMPORTANCE = ("weighted", "ordinary", "per-decision", "discounting-aware", "doubly-robust")
_OFF_POLICY = ("target", "estimator", "versus", "horizon", "min_count")
_LEARNED = "learned:"


def _steps(text: str) -> float:
    return math.inf if text in ("inf", "none") else whole(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="an environment, or a log of episodes")
    policies.add_arguments(parser, "the policy to play (default: uniform)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--every-visit", action="store_true", help="average all visits, not only first ones")
    varies = "estimate how the episode's return varies: its quantiles and CVaR"
    add("--distribution", action="store_true", help=varies)
    parser.add_argument("--workers", type=whole, metavar="N", help="threads (default: 1)")
    add = parser.add_argument_group("off-policy").add_argument
    target = f"estimate this policy's values; {_LEARNED}LOG is the best on another log's model"
    add("--target", metavar="POLICY", help=target)
    several = "default: weighted; fitted needs no probabilities; give several to see them together"
    add("--estimator", choices=(*_IMPORTANCE, "fitted", "all"), action="append", help=several)
    add("--versus", metavar="POLICY", help="estimate how much more the target earns than this")
    limit = "a counted model's time limit, or none (default: as the time-outs show)"
    add("--horizon", type=_steps, metavar="STEPS", help=limit)
    least = "the tries that an action needs before a learned policy takes it (default: 10)"
    add("--min-count", type=whole, metavar="N", help=least)
    for group in (sources, sampling, outputs, logs):
        group.add_arguments(parser)


def _estimators(options: Namespace, gamma: float) -> list[str]:
    names = options.estimator or ["weighted"]
    if "all" in names:  # With no discount, discounting-aware is the weighted estimator.
        names = [name for name in _IMPORTANCE if gamma < 1 or name != "discounting-aware"]
        names += [] if options.every_visit else ["fitted"]
    return [name.replace("-", "_") for name in dict.fromkeys(names)]


def _learned(options: Namespace) -> list[str]:
    words = given(options, "target", "versus").values()
    return [word.removeprefix(_LEARNED) for word in words if word.startswith(_LEARNED)]


def _target(word: str, options: Namespace, task: Any, gamma: float) -> Any:
    if not word.startswith(_LEARNED):
        return policies.named(word, task, gamma, options.otherwise)
    log = logs.read(word.removeprefix(_LEARNED), options)
    policy = mc.exact.solve(
        mc.fit_model(time_limit=options.horizon, **given(options, "min_count"))(log), gamma
    ).policy
    policy = getattr(policy, "steps", [policy])[0]  # With all the time still to go.
    if options.otherwise is None:
        return policy
    return policy.otherwise(policies.named(options.otherwise, task, gamma))


def _off_policy(
    options: Namespace, task: Any, episodes: Any, settings: dict[str, Any], paths: dict[str, str]
) -> object:
    from mcpure.cli import differences, summaries

    gamma = settings["gamma"]
    names = _estimators(options, gamma)
    if not _learned(options):
        refuse(options, ["min_count"], f"without a policy {_LEARNED}LOG")
        if "fitted" not in names:
            refuse(options, ["horizon"], "without --estimator fitted")
    limits: dict[str, Any] = {
        name: {"time_limit": options.horizon if name == "fitted" else None} for name in names
    }
    target = _target(options.target, options, task, gamma)
    if options.versus is not None:
        if options.every_visit:
            raise ValueError("--every-visit does not apply with --versus")
        refuse(options, ["save", "csv", "resume", "checkpoint", "workers"], "with --versus")
        other = _target(options.versus, options, task, gamma)
        found = {
            name: mc.compare(target, other, gamma=gamma, estimator=name, **limits[name])(episodes)
            for name in names
        }
        title = f"{options.target} less {options.versus}"
        if "report" in paths:
            mc.save_html(paths["report"])(mc.report({title: found}))
        return differences.summary(title, found, paths)
    if len(names) > 1:
        refuse(options, ["csv", "resume", "checkpoint"], "with several estimators")
    results = tuple(
        mc.off_policy(target, name, every_visit=options.every_visit, **settings, **limits[name])(
            episodes
        )
        for name in names
    )
    if len(results) == 1:
        return outputs.deliver(results[0], paths)
    if "save" in paths:
        mc.save(paths["save"])(results)
    if "report" in paths:
        mc.save_html(paths["report"])(mc.report(list(results)))
    return summaries.of_results([results], paths)


def run(options: Namespace) -> object:
    paths = outputs.checked(Namespace(**vars(options), sources=_learned(options)))
    if not _learned(options):
        policies.check(options)
    if options.distribution:
        refuse(options, _OFF_POLICY, "with --distribution")
    elif options.target is None:
        refuse(options, _OFF_POLICY, "without --target")
    kind = mc.ReturnDistribution if options.distribution else mc.Prediction
    if sources.is_log(options.source):
        playing = ("policy", "workers", *sampling.OPTIONS, *sources.OPTIONS)
        refuse(options, playing, "to a log, which is not played")
        task, settings = None, sampling.settings(options, kind, 1.0)[1]
        episodes = logs.read(options.source, options)
    else:
        task, gamma = sources.environment(options)
        sample, settings = sampling.settings(options, kind, gamma)
        word = "uniform" if options.policy is None else options.policy
        policy = policies.named(word, task, settings["gamma"], options.otherwise)
        episodes, settings = mc.play(policy, **sample)(task), settings | given(options, "workers")
    if options.target is not None:
        from mcpure.statistics.counts import NoOneTimeLimitError

        try:
            return _off_policy(options, task, episodes, settings, paths)
        except NoOneTimeLimitError as error:
            advice = "Give --horizon, the steps over which to add up rewards, or --horizon none"
            raise ValueError(f"{error.args[0]}. {advice}") from None
    fold: Any = mc.every_visit if options.every_visit else mc.first_visit
    fold = mc.return_distribution if options.distribution else fold
    return outputs.deliver(fold(**settings)(episodes), paths)
