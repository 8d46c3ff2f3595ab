"""A Minari data set, as a dict of columns with a row for each episode."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpure.core.labels import as_label


def _metadata(folder: Path) -> Path:
    return folder.expanduser() / "data" / "metadata.json"


def is_minari_folder(folder: Path) -> bool:
    return _metadata(folder).is_file() and b'"minari_version"' in _metadata(folder).read_bytes()


def minari_data_set(folder: Path) -> Any:
    try:
        import minari
    except ImportError as error:
        raise ImportError(
            f'{folder} is a Minari data set: run pip install ".[minari]" in a clone of mcpure'
        ) from error
    if (
        not {"observation_space", "action_space"}
        <= json.loads(_metadata(folder).read_bytes()).keys()
    ):
        raise ValueError(
            f"{folder} does not record its spaces, so Minari would run the environment that it "
            "names. If you trust it, open it with minari.load_dataset, and read that"
        )
    return minari.MinariDataset(_metadata(folder).parent)


def _by_step(values: Any) -> list[Any]:
    """Minari keeps the parts of a Dict or Tuple space apart, each with a value for every step."""
    if isinstance(values, Mapping):
        values = tuple(values[key] for key in sorted(values))
    if isinstance(values, tuple):
        return list(zip(*map(_by_step, values), strict=True))
    return list(as_label(values))


def minari_columns(data_set: Any) -> dict[str, list[Any]]:
    parts = {
        "state": "observations",
        "action": "actions",
        "reward": "rewards",
        "terminated": "terminations",
        "truncated": "truncations",
    }
    columns: dict[str, list[Any]] = {name: [] for name in ("episode", *parts)}
    for episode in data_set.iterate_episodes():
        columns["episode"].append(int(episode.id))
        for name, part in parts.items():
            columns[name].append(_by_step(getattr(episode, part)))
    return columns
