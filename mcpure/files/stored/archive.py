"""The container of a stored result: an uncompressed zip of a JSON header and .npy arrays.

Nothing is compressed and no array is read twice, so that reading a file never takes more than a
fixed multiple of its size, whatever it claims to hold.
"""

import io
import json
import math
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

HEADER = "mcpure.json"
LARGEST_HEADER = 1 << 30
_FIRST_NAME = 30  # Where a zip has the name of its first member.


def expect(condition: object, fault: str) -> None:
    """Refuse a file unless `condition` holds."""
    if not condition:
        raise ValueError(fault)


def array_name(number: int) -> str:
    return f"{number}.npy"


def write(path: Path, header: object, arrays: Sequence[NDArray[Any]]) -> None:
    """Members carry no date, so that the same result always makes the same bytes."""
    text = json.dumps(header, allow_nan=False, separators=(",", ":"))
    if len(text) > LARGEST_HEADER:
        raise ValueError(
            f"cannot store states and actions whose names take {len(text):,} bytes; "
            f"the limit is {LARGEST_HEADER:,}"
        )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for number, array in enumerate(arrays):
            info = zipfile.ZipInfo(array_name(number))
            info.file_size = array.nbytes  # By which zipfile knows when to use 64-bit sizes.
            with archive.open(info, "w") as member:
                npy.write_array(member, array, (1, 0), allow_pickle=False)


def is_ours(file: IO[bytes]) -> bool:
    """Whether it begins as our archives do, even if the rest is missing."""
    start = file.read(_FIRST_NAME + len(HEADER))
    return start.startswith(b"PK") and HEADER.encode().startswith(start[_FIRST_NAME:])


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


class Archive:
    """An open file's header and arrays. The zip's checksums are verified as they are read."""

    def __init__(self, file: IO[bytes]) -> None:
        size = file.seek(0, 2)
        try:
            self._zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            raise ValueError("its end is missing or unreadable") from None
        members = self._zip.infolist()
        for info in members:
            plain = info.compress_type == zipfile.ZIP_STORED
            expect(plain and info.file_size == info.compress_size, "it has been compressed")
        expect(sum(info.file_size for info in members) <= size, "it claims more than it holds")
        self._unread = {info.filename: info for info in members}

    def _take(self, name: str) -> zipfile.ZipInfo:
        expect(name in self._unread, f"its member {name[:40]!r} is missing, or is used twice")
        return self._unread.pop(name)

    def header(self) -> Any:
        info = self._take(HEADER)
        expect(info.file_size <= LARGEST_HEADER, f"its header is over {LARGEST_HEADER:,} bytes")
        return json.loads(self._zip.read(info), parse_constant=_not_json)

    def array(self, name: str, dtype: np.dtype[Any], dimensions: int) -> NDArray[Any]:
        data = self._zip.read(self._take(name))  # Whole: reading on from a header would copy it.
        member = io.BytesIO(data)
        expect(npy.read_magic(member) == (1, 0), f"{name} is not of .npy version 1.0")
        shape, by_column, found = npy.read_array_header_1_0(member)
        start = member.tell()
        expect(found == dtype and not by_column, f"{name} holds the wrong type of number")
        expect(len(shape) == dimensions, f"{name} has {len(shape)} dimensions, not {dimensions}")
        sound = min(shape) >= 0 and math.prod(shape) * dtype.itemsize == len(data) - start
        expect(sound, f"{name} is not of the size that it claims")
        return np.require(np.frombuffer(data, dtype, offset=start).reshape(shape), None, "A")
