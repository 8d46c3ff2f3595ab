"""Format 1, field by field, as docs/format.md states it.

Every later release has to read these names with these meanings. To store something new, add a
field that may be absent; to change a meaning, start format 2 beside this one.
"""

from typing import Any

from numpy.typing import NDArray

from mcpure.core.version import VERSION
from mcpure.files.stored.archive import Archive, expect
from mcpure.files.stored.classes import KINDS, Shape
from mcpure.files.stored.codecs import (
    FLAG,
    TEXT,
    Codec,
    Reading,
    Writing,
    each,
    record,
)
from mcpure.files.stored.labels import LabelReader
from mcpure.files.stored.origin import INDEX, TABLE
from mcpure.files.stored.prediction import PREDICTION
from mcpure.files.stored.return_distribution import RETURN_DISTRIBUTION
from mcpure.files.stored.returns_by_count import RETURNS_BY_COUNT
from mcpure.files.stored.run import RUN
from mcpure.files.stored.step_size_prediction import STEP_SIZE_PREDICTION
from mcpure.results.prediction import Prediction
from mcpure.results.return_distribution import ReturnDistribution
from mcpure.results.returns_by_count import ReturnsByCount
from mcpure.results.run import Run
from mcpure.results.step_size_prediction import StepSizePrediction

FORMAT = 1

Result = Prediction | Run | ReturnDistribution | ReturnsByCount

_KINDS = {
    "step_size_prediction": (StepSizePrediction, STEP_SIZE_PREDICTION),  # Before its base class.
    "prediction": (Prediction, PREDICTION),
    "run": (Run, RUN),
    "return_distribution": (ReturnDistribution, RETURN_DISTRIBUTION),
    "returns_by_count": (ReturnsByCount, RETURNS_BY_COUNT),
}


def _check_shape(it: Shape) -> None:
    expect(it.kind in KINDS, "a class is of an unknown kind")
    named = all(name.isidentifier() and not name.startswith("__") for name in it.fields)
    expect(named and set(it.compared) <= set(it.fields), "a class has impossible fields")
    if it.kind == "enum":
        expect(it.fields == ("name", "value") and len(it.compared) == 1, "an enum has other fields")


_CLASS = record(
    Shape,
    {"kind": TEXT, "module": TEXT, "name": TEXT, "fields": each(TEXT), "compared": each(TEXT)},
    _check_shape,
)


def _write_result(result: Result, to: Writing) -> dict[str, Any]:
    kind = next(name for name, (cls, _) in _KINDS.items() if isinstance(result, cls))
    return {"kind": kind, **_KINDS[kind][1].write(result, to)}


def _read_result(data: Any, source: Reading) -> Any:
    expect(data["kind"] in _KINDS, "a result is of an unknown kind")
    return _KINDS[data["kind"]][1].read(data, source)


_RESULTS = each(Codec(_write_result, _read_result))


def encoded(results: Result | tuple[Result, ...]) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """The header and the arrays."""
    to, several = Writing(), isinstance(results, tuple)
    listed = _RESULTS.write(results if several else (results,), to)
    header = {
        "format": FORMAT,
        "written_by": VERSION,
        "several": several,
        "results": listed,
        "tables": to.shared.get("tables", []),
        "indexes": to.shared.get("indexes", []),
        "classes": each(_CLASS).write(to.label.shapes, to),
    }
    return header, to.arrays


def decoded(header: dict[str, Any], archive: Archive) -> Any:
    """The inverse of `encoded`."""
    source = Reading(archive)
    source.label = LabelReader(each(_CLASS).read(header["classes"], source))
    for section, codec in (("indexes", INDEX), ("tables", TABLE)):
        source.shared[section] = each(codec).read(header[section], source)
    results = _RESULTS.read(header["results"], source)
    several = FLAG.read(header["several"], source)
    expect(several or len(results) == 1, "it should hold one result")
    return results if several else results[0]
