"""Gymnasium's environments, and the options that say how to adapt them."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import Any

import mcpure as mc
from mcpure.cli.built_in import NAMES
from mcpure.cli.options import given, keywords, whole

OPTIONS = ("time_limit", "bins", "action_mask", "copies")


def _limit(text: str) -> int | str:
    return "none" if text.lower() == "none" else whole(text)


def _bins(text: str) -> tuple[list[int], list[tuple[float, float] | None]]:
    """A count, and perhaps a range, for each number of an observation.

    >>> _bins("4,8:-0.2:0.2")
    ([4, 8], [None, (-0.2, 0.2)])
    """
    counts: list[int] = []
    ranges: list[tuple[float, float] | None] = []
    for part in text.split(","):
        count, ranged, ends = part.partition(":")
        low, _, high = ends.partition(":")
        try:
            ranges.append((float(low), float(high)) if ranged else None)
        except ValueError:
            raise ArgumentTypeError(f"expected N or N:LOW:HIGH, not {part!r}") from None
        counts.append(whole(count))
    return counts, ranges


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Gymnasium").add_argument
    add("--time-limit", type=_limit, metavar="STEPS", help="in place of its own; none lifts it")
    cut = "cut each number of the observation into N bins, such as 8 or 1,4,8:-0.2:0.2,8"
    add("--bins", type=_bins, metavar="N[:LOW:HIGH],...", help=cut)
    masked = "allow only the actions in its action_mask"
    add("--action-mask", action="store_const", const=True, help=masked)
    add("--copies", type=whole, metavar="N", help="step so many at once, with gymnasium.make_vec")


def is_environment(value: object) -> bool:
    return hasattr(value, "observation_space") and hasattr(value, "reset")


def is_registered(name: str) -> bool:
    """Whether code that has run so far gave Gymnasium this id, with or without its version."""
    registry = getattr(sys.modules.get("gymnasium"), "registry", ())
    return any(name in (known, known.rpartition("-v")[0]) for known in registry)


def made(name: str, options: Namespace) -> Any:
    unknown = f"{name!r} is not a file or a built-in environment ({', '.join(NAMES)})"
    try:
        import gymnasium
    except ImportError as error:
        raise ImportError(
            f'{unknown}. For a Gymnasium id, run pip install ".[gymnasium]" in a clone of mcpure'
        ) from error
    settings, limit = keywords(options.option), options.time_limit
    make: Any = gymnasium.make
    if options.copies is not None:  # A vector environment keeps its own time.
        if not options.copies or limit in (0, "none"):
            raise ValueError("--copies must be 1 or more, as must any --time-limit with it")
        make = partial(gymnasium.make_vec, num_envs=options.copies)
        settings, limit = settings | ({"max_episode_steps": limit} if limit else {}), None
    try:
        environment = make(name, **settings)
    except gymnasium.error.Error as error:
        raise ValueError(f"{unknown}, and Gymnasium says: {error}") from error
    except (LookupError, ValueError) as error:
        raise ValueError(f"Gymnasium cannot make {name} with {settings}: {error!r}") from error
    return adapted(environment, options, limit)


def adapted(environment: Any, options: Namespace, limit: int | str | None) -> Any:
    from mcpure.core.environment import ContinuousObservationError  # Help must load no NumPy.

    settings = given(options, "action_mask")
    if options.bins is not None:
        counts, ranges = options.bins
        settings["observe"] = mc.Bins.of(environment, counts, ranges if any(ranges) else None)
    if limit is not None:
        settings["time_limit"] = None if limit == "none" else limit
    try:
        return mc.from_gymnasium(environment, **settings)
    except ContinuousObservationError as error:
        raise TypeError(f"{error.args[0]}; cut them into bins, as with --bins 8") from error
