"""What a frozen record needs in order to hold arrays and still be a value."""

from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.uint32]  # Unsigned, so that kernels skip the negative-index check.
Flags: TypeAlias = NDArray[np.bool_]


def sealed(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """An array backed by `bytes`, so that nobody can make it writable again."""
    array = np.asarray(values, dtype)
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, bytes) and array.flags.c_contiguous and not array.flags.writeable:
        return array
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def _contents(array: NDArray[Any] | None) -> object:
    return None if array is None else (array.shape, array.tobytes())


def array_field(dtype: DTypeLike, **options: Any) -> Any:
    """An attrs field that holds a sealed array, or None, and compares by its contents."""
    return attrs.field(
        converter=lambda values: None if values is None else sealed(values, dtype),
        eq=_contents,
        repr=False,
        **options,
    )


def _rebuild(kind: type, fields: dict[str, Any]) -> Any:
    return kind(**fields)


class Record:
    """Pickles and copies through the constructor, which seals arrays again and drops caches."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        kind: Any = type(self)
        fields = {field.alias: getattr(self, field.name) for field in attrs.fields(kind)}
        return _rebuild, (kind, fields)
