"""The options that say how much to sample, and which earlier run to go on from."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mcpure.cli.files import is_written, one_stored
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


def settings(options: Namespace, kind: type, gamma: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arguments for the stage that samples, and for that which discounts, resumes and stores."""
    sample: dict[str, Any] = {"episodes": EPISODES}
    keep: dict[str, Any] = {"gamma": gamma}
    if options.checkpoint is None:
        refuse(options, ["checkpoint_seconds"], "without --checkpoint")
    earlier = None
    if options.resume is not None:
        earlier = keep["resume"] = one_stored(options.resume, kind)
    elif options.checkpoint is not None and is_written(options.checkpoint):
        earlier = one_stored(options.checkpoint, kind)
    if earlier is not None:
        if options.episodes is None and (options.resume or earlier.episodes > EPISODES):
            raise ValueError(
                f"the run to resume has {earlier.episodes:,} episodes; "
                "say with --episodes how many it should have in all"
            )
        sample["seed"], keep["gamma"] = next(iter(earlier.origin.seeds), 0), earlier.origin.gamma
    return (
        sample | given(options, "episodes", "seed", "max_steps"),
        keep | given(options, "gamma", "checkpoint", "checkpoint_seconds"),
    )
