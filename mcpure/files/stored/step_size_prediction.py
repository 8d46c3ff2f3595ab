"""A stored result of a fold with a step size. It has the fields of a prediction."""

from typing import Any

from mcpure.files.stored.codecs import Codec, Reading
from mcpure.files.stored.prediction import PREDICTION
from mcpure.results.step_size_prediction import StepSizePrediction


def _read(data: Any, source: Reading) -> StepSizePrediction:
    found = PREDICTION.read(data, source)
    return StepSizePrediction(found.origin, found.statistics, found.resume_point)


STEP_SIZE_PREDICTION = Codec(PREDICTION.write, _read)
