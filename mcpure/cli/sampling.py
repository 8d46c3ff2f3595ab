"""The options that say how much to sample, and which earlier run to go on from."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import mcpure as mc
from mcpure.cli.files import one_stored
from mcpure.cli.options import given, refuse, whole

OPTIONS = ("episodes", "seed", "max_steps", "resume", "checkpoint")
EPISODES = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add("--episodes", type=whole, metavar="N", help=f"how many in all (default: {EPISODES:_})")
    add("--seed", type=whole, metavar="N", help="default: 0, or that of the run resumed")
    add("--max-steps", type=whole, metavar="N", help="when to take an episode never to end")
    add("--resume", metavar="FILE", help="go on from this stored result")
    add("--checkpoint", metavar="FILE", help="store the run here as it goes; resume if it exists")
    add("--checkpoint-seconds", type=float, metavar="S", help="how often (default: 60)")


def _earlier(options: Namespace, kind: type) -> Any:
    """The result to go on from: the checkpoint if there is one yet, or else that of --resume."""
    start = None if options.resume is None else one_stored(options.resume, kind)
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


def settings(options: Namespace, kind: type, gamma: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arguments for the stage that samples, and for that which discounts, resumes and stores."""
    earlier = _earlier(options, kind)
    sample: dict[str, Any] = {"episodes": EPISODES}
    keep: dict[str, Any] = {"gamma": gamma, "resume": earlier}
    if earlier is not None:
        if options.episodes is None and (options.resume or earlier.episodes > EPISODES):
            raise ValueError(
                f"the run to resume has {earlier.episodes:,} episodes; "
                "say with --episodes how many it should have in all"
            )
        sample["seed"], keep["gamma"] = next(iter(earlier.origin.seeds), 0), earlier.origin.gamma
    if options.checkpoint is not None:
        keep["checkpoint"] = mc.save(options.checkpoint)
    return (
        sample | given(options, "episodes", "seed", "max_steps"),
        keep | given(options, "gamma", "checkpoint_seconds"),
    )
