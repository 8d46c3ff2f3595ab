"""A file for each form that a log can take, and which of them a path has."""

from pathlib import Path

from mcpure.core.checks import brief

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet")
_OTHER_SUFFIXES = {"txt": "tsv", "tab": "tsv", "ndjson": "jsonl", "pq": "parquet"}


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def named_format(path: Path) -> str | None:
    suffix = (Path(path.stem) if is_gzip(path) else path).suffix.lower().lstrip(".")
    return suffix if suffix in FORMATS else _OTHER_SUFFIXES.get(suffix)


def format_of(path: Path, given: str | None) -> str:
    """The format that was asked for, or else the one that the file's name says."""
    if given is not None and given not in FORMATS:
        raise ValueError(f"format= must be one of {FORMATS}, not {brief(given)}")
    if (found := given or named_format(path)) is None:
        raise ValueError(
            f"cannot tell the format of {path.name!r} from its name; a log ends in .csv, .tsv, "
            '.jsonl, .json or .parquet. If it is one of those, say which, as in format="csv"'
        )
    if found == "parquet" and is_gzip(path):
        raise ValueError(f"{path.name!r}: Parquet is compressed already, and takes no .gz")
    return found
