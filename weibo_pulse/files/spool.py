"""Tables that are put aside on disk."""

import io
import tempfile
from pathlib import Path

import pyarrow as pa

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_PLAIN = pa.ipc.IpcWriteOptions(use_threads=False)
_LARGE_ROWS = 1_000


class Spool:
    """A file without a name, which is gone once it is closed or the process has died."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def put(self, rows: pa.Table) -> int:
        """Return the position from which `get` gives the rows back."""
        position = self._file.seek(0, io.SEEK_END)
        options = _COMPRESSED if len(rows) > _LARGE_ROWS else _PLAIN
        with pa.ipc.new_stream(self._file, rows.schema, options=options) as stream:
            stream.write_table(rows)
        return position

    def get(self, position: int) -> pa.Table:
        self._file.seek(position)
        return pa.ipc.open_stream(self._file, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()

    def close(self) -> None:
        self._file.close()
