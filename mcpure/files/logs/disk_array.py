"""An array that may be too long for memory."""

import mmap
import threading
import weakref
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

_IN_MEMORY = 1 << 22  # Bytes; small logs never touch the disk.


class DiskArray:
    """Appended to, and then read in pieces. Its temporary file goes when it does."""

    def __init__(self) -> None:
        self._dtype: np.dtype[Any] = np.dtype(float)
        self._file, self._lock = SpooledTemporaryFile(_IN_MEMORY), threading.Lock()  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self._file.close)

    def append(self, values: NDArray[Any]) -> None:
        self._file.write(np.ascontiguousarray(values).view(np.uint8).data)
        self._file.flush()
        self._dtype, self.size = values.dtype, self.size + len(values)

    def read(self, start: int, count: int) -> NDArray[Any]:
        each = self._dtype.itemsize
        span = slice(start * each, (start + count) * each)
        if self.size * each <= _IN_MEMORY:
            with self._lock:
                self._file.seek(span.start)
                return np.frombuffer(self._file.read(count * each), self._dtype)
        # Forked processes share a file's position, so one's seek would move another's read.
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            return np.frombuffer(whole[span], self._dtype)
