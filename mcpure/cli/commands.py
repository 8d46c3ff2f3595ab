"""One function for each command, named after it."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import attrs
from toolz import pipe

import mcpure as mc
from mcpure.cli import sources, summaries
from mcpure.cli.arguments import EPISODES, LEARNERS
from mcpure.cli.policies import policy_named
from mcpure.cli.sources import OTHER, PAGE, RESULT, given, refuse
from mcpure.cli.summaries import Summary
from mcpure.envs.blackjack import GYMNASIUM, SIMPLE, Blackjack, stick_at

_READ = ("source", "policy", "target", "otherwise", "resume")
_WRITTEN = {"checkpoint": RESULT, "save": RESULT, "csv": OTHER, "report": PAGE, "output": PAGE}
_PLAYING = ("policy", "episodes", "seed", "max_steps", "workers", "resume", "checkpoint")


def _same_file(one: str, other: str) -> bool:
    a, b = (Path(name).expanduser().resolve() for name in (one, other))
    return a == b or (a.exists() and b.exists() and a.samefile(b))


def _expect_its_own_kind(option: str, path: str) -> None:
    """`-o *.mcpure`, or a name completed by the shell, must not cost a long run or a log."""
    file = Path(path).expanduser()
    if (
        file.exists()
        and file.stat().st_size
        and (held := sources.kind_of(path)) != _WRITTEN[option]
    ):
        raise ValueError(
            f"--{option} would overwrite {path}, which holds {held}; "
            "choose another name, or delete it first"
        )


def _outputs(options: Namespace) -> dict[str, str]:
    """The files to write, by option, once it is clear that all can be and that nothing is lost."""
    words = [*given(options, *_READ).values(), *getattr(options, "sources", ())]
    named = [word.removeprefix("racetrack:") for word in words]
    taken = {name: "an input" for name in named if os.path.isfile(os.path.expanduser(name))}
    outputs = given(options, *_WRITTEN)
    for option, path in outputs.items():
        for other, role in taken.items():
            if _same_file(path, other):
                hint = "; to extend a run in place, use --checkpoint alone" * (
                    other == getattr(options, "resume", None)
                )
                raise ValueError(f"--{option} would overwrite {path}, which is {role}{hint}")
        mc.save(path)  # Making the stage checks its path, and writes nothing.
        _expect_its_own_kind(option, path)
        taken[path] = f"also given to --{option}"
    return outputs


def _delivered(result: Any, outputs: dict[str, str]) -> Summary:
    """The result is stored first, so that a failure in the rest loses no work."""
    if "save" in outputs:
        pipe(result, mc.save(outputs["save"]))
    if "csv" in outputs:
        pipe(result, mc.to_csv(outputs["csv"]))
    if "report" in outputs:
        pipe(mc.report(result), mc.save_html(outputs["report"]))
    return summaries.of_results([[result]], outputs)


def _earlier(options: Namespace, kind: type) -> Any:
    """The result to go on from: the checkpoint if there is one yet, or else that of --resume."""
    start = None if options.resume is None else sources.one_stored(options.resume, kind)
    path = options.checkpoint
    if path is None:
        refuse(options, ["checkpoint_seconds"], "without --checkpoint")
    if path is None or not Path(path).expanduser().exists():
        return start
    kept: Any = mc.load(path)
    if not isinstance(kept, kind):
        raise ValueError(f"{path} exists, and is no checkpoint of {options.command}")
    if start is not None and _run_of(start) != _run_of(kept):
        raise ValueError(f"{path} exists, and is no checkpoint of the run in {options.resume}")
    return kept


def _run_of(result: Any) -> object:
    return result.origin.task_fingerprint, result.origin.method_fingerprint, result.origin.seeds


def _settings(
    options: Namespace, kind: type, gamma: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What to sample, and how to discount, resume and checkpoint it."""
    checkpoint, earlier = options.checkpoint, _earlier(options, kind)
    sample: dict[str, Any] = {"episodes": EPISODES}
    keep: dict[str, Any] = {"gamma": gamma, "resume": earlier}
    if earlier is not None:
        if options.episodes is None and (options.resume or earlier.episodes > EPISODES):
            raise ValueError(
                f"the run to resume has {earlier.episodes:,} episodes; "
                "say with --episodes how many it should have in all"
            )
        sample["seed"], keep["gamma"] = next(iter(earlier.origin.seeds), 0), earlier.origin.gamma
    if checkpoint is not None:
        keep["checkpoint"] = mc.save(checkpoint)
    return (
        sample | given(options, "episodes", "seed", "max_steps"),
        keep | given(options, "gamma", "checkpoint_seconds"),
    )


def _expect_a_stored_policy(options: Namespace) -> None:
    if not any(map(sources.is_file, given(options, "policy", "target").values())):
        refuse(options, ["otherwise"], "without a policy from a stored run")


def blackjack(options: Namespace) -> Summary:
    outputs, episodes = _outputs(options), options.episodes
    seeds = (0, 17) if options.seed is None else (options.seed, options.seed)
    hands = pipe(Blackjack(GYMNASIUM), mc.play(stick_at(20), episodes=episodes, seed=seeds[0]))
    first, every = pipe(hands, mc.first_visit()), pipe(hands, mc.every_visit())
    learning = mc.control(mc.EpsilonGreedy(0.1), episodes=episodes, seed=seeds[1])
    run = pipe(Blackjack(SIMPLE), learning)
    if "save" in outputs:
        pipe((first, every, run), mc.save(outputs["save"]))
    pipe(mc.report(first, every, run, title="Blackjack"), mc.save_html(outputs["report"]))
    return summaries.of_results([[first, every], [run]], outputs)


def _fold(options: Namespace, task: Any, settings: dict[str, Any]) -> Any:
    if options.target is None:
        refuse(options, ["estimator"], "without --target")
        return (mc.every_visit if options.every_visit else mc.first_visit)(**settings)
    target = policy_named(options.target, task, settings["gamma"], options.otherwise)
    return mc.off_policy(target, (options.estimator or "weighted").replace("-", "_"), **settings)


def predict(options: Namespace) -> Summary:
    outputs = _outputs(options)
    _expect_a_stored_policy(options)
    if sources.is_log(options.source):
        refuse(options, (*_PLAYING, *sources.GYMNASIUM_OPTIONS), "to a log, which is not played")
        fold = _fold(options, None, _settings(options, mc.Prediction, 1.0)[1])
        return _delivered(pipe(sources.log(options.source, options), fold), outputs)
    task, gamma = sources.environment(options)
    sample, keep = _settings(options, mc.Prediction, gamma)
    word = "uniform" if options.policy is None else options.policy
    policy = policy_named(word, task, keep["gamma"], options.otherwise)
    fold = _fold(options, task, keep | given(options, "workers"))
    return _delivered(pipe(task, mc.play(policy, **sample), fold), outputs)


def control(options: Namespace) -> Summary:
    outputs = _outputs(options)
    kind, tuning = getattr(mc, LEARNERS[options.learner]), ("epsilon", "step_size", "initial")
    unknown = [name for name in tuning if name not in attrs.fields_dict(kind)]
    refuse(options, unknown, f"to {options.learner}")
    learner = kind(**given(options, *tuning))
    task, gamma = sources.environment(options)
    sample, keep = _settings(options, mc.Run, gamma)
    return _delivered(pipe(task, mc.control(learner, **sample, **keep)), outputs)


def solve(options: Namespace) -> Summary:
    outputs = _outputs(options)
    _expect_a_stored_policy(options)
    task, gamma = sources.environment(options)
    gamma = gamma if options.gamma is None else options.gamma
    table, policy = mc.tabulate(task), None
    if options.policy is not None:
        policy = policy_named(options.policy, task, gamma, options.otherwise)
    best = mc.exact.solve(table, gamma)
    values = best if policy is None else mc.exact.evaluate(table, policy, gamma)
    if "csv" in outputs:
        pipe(values, mc.to_csv(outputs["csv"]))
    if "report" in outputs:
        shown = best if policy is None else {"best": best, options.policy: values}
        pipe(mc.report(shown), mc.save_html(outputs["report"]))
    return summaries.of_solution(table, best, values, policy, outputs)


def _reported(source: str, options: Namespace) -> Any:
    """A log's first-visit values, a stored result, or an environment's exact solution."""
    if sources.is_log(source):
        return pipe(sources.log(source, options), mc.first_visit(**given(options, "gamma")))
    if sources.is_file(source):
        return mc.load(source)
    return mc.exact.solve(sources.named(source, options), **given(options, "gamma"))


def report(options: Namespace) -> Summary:
    words = options.sources
    if options.output is None:
        name = Path(words[0].replace(":", "-")).stem
        options.output = os.path.join("reports", f"{name}.html")
    outputs = _outputs(options)
    if not any(map(sources.is_log, words)):
        refuse(options, sources.LOG_OPTIONS, "without a log")
        if all(map(sources.is_file, words)):
            refuse(options, ["gamma"], "to stored results, which have their own")
    if not any(map(sources.is_gymnasium_id, words)):
        refuse(options, sources.GYMNASIUM_OPTIONS, "without a Gymnasium id")
    results = [_reported(source, options) for source in words]
    pipe(mc.report(*results, **given(options, "title")), mc.save_html(options.output))
    return summaries.of_results([], outputs)
