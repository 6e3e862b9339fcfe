"""A topic's imported files: finding them, naming them, and putting their rows in the inbox or taking them out."""

import glob
import hashlib
import tempfile
from collections.abc import Callable, Iterable
from datetime import timedelta
from itertools import count
from pathlib import Path

import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.files.cells import FORMATS
from weibo_pulse.importing.comments import FileReader
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.summary import FileSummary
from weibo_pulse.schema import COMMENTS, CRAWL
from weibo_pulse.store import Imported, NewBatch, Store, imports

ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".xlsb", ".ods", ".parquet")
"""The files that are taken from a folder."""


def files_in(paths: Iterable[str | Path], store: Store) -> list[Path]:
    """The files named, and the tables in the folders named. Patterns work where no shell expands them."""
    files = []
    for given in (Path(path).expanduser() for path in paths):
        matches = [given] if given.exists() else sorted(map(Path, glob.glob(str(given))))  # noqa: PTH207
        if not matches:
            raise PulseError(f"There is no file or folder {given}.", "Check the path.")
        for path in matches:
            files += _tables_in(path, store) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


class Sources:
    """The same path or the same content is the same source, whose new rows replace its old ones.

    Content that was imported from several paths stays, though, when one of them brings new content.
    """

    def __init__(self, store: Store, topic: str) -> None:
        self.store, self.topic, self._hasher = store, topic, Hasher()
        self.known = imports(store, topic)

    def add(
        self, path: Path, options: Options, advance: Callable[[float], None], continuous: bool, dry_run: bool
    ) -> FileSummary:
        """Read the whole file aside before the store is touched, so that a refusal leaves no trace."""
        file = Imported(path=_printable(str(path.resolve())), sha256=_sha256(path))
        same = self._holding(file.sha256)
        file.copies = sorted({place for source in same for place in self._copies(source)} - {file.path})
        outdated = [source for source in self.known if self._paths(source) == [file.path]]
        earlier = list(dict.fromkeys(same + outdated))
        source = earlier[0] if earlier else self._unused_name(path)
        reader = FileReader(path, source, options, self._hasher)
        summary = reader.summary
        summary.source, summary.replaced = source, bool(earlier)
        if dry_run:
            for _ in reader.comments(advance):
                pass
            return summary

        nearby = next(folder for folder in (self.store.root, *self.store.root.parents) if folder.is_dir())
        with tempfile.TemporaryFile(dir=nearby) as aside:
            with pa.ipc.new_stream(aside, COMMENTS.schema, options=_COMPRESSED) as stream:
                for rows in reader.comments(advance):
                    stream.write_table(COMMENTS.conform(rows))
            aside.seek(0)
            self.store.admit(self.topic)
            with NewBatch(self.store, self.topic, source, file) as batch:
                for part in pa.ipc.open_stream(aside):
                    batch.add(COMMENTS, pa.Table.from_batches([part]))
                if continuous and summary.first and summary.last:
                    batch.cover(summary.first, summary.last + timedelta(microseconds=1), "imported")
        self.known[source] = file
        for copy in earlier[1:]:
            self.remove(copy)
        return summary

    def find(self, given: str | Path) -> list[str]:
        """The sources that a user means by a path, a folder, a pattern or a name. The files may be gone."""
        path = Path(given).expanduser()
        place = _printable(str(path.resolve()))
        paths = [(source, Path(known)) for source in self.known for known in self._paths(source)]
        found = [source for source, known in paths if known.is_relative_to(place)]
        if path.is_file():
            same = self._holding(_sha256(path))
            found = [source for source in same if source in found] or found or same
        elif not found:
            found = [source for source, known in paths if known.match(place) or source == str(given)]
        if not found:
            listed = ", ".join(f"{source} ({file.path})" for source, file in list(self.known.items())[:20])
            raise PulseError(
                f"{given} was not imported into {self.topic!r}.",
                f"Its imported files are: {listed or 'none'}.",
            )
        return found

    def remove(self, source: str) -> None:
        with NewBatch(self.store, self.topic, source):
            del self.known[source]

    def _holding(self, sha256: str) -> list[str]:
        return [source for source, known in self.known.items() if known.sha256 == sha256]

    def _paths(self, source: str) -> list[str]:
        return [self.known[source].path, *self.known[source].copies]

    def _copies(self, source: str) -> list[str]:
        """The source's paths; none if its only file has moved."""
        known, path = self.known[source], Path(self.known[source].path)
        stays = known.copies or (path.is_file() and _sha256(path) == known.sha256)
        return self._paths(source) if stays else []

    def _unused_name(self, path: Path) -> str:
        name = _printable(path.name)
        names = (name if number == 1 else f"{name} ({number})" for number in count(1))
        return next(name for name in names if name != CRAWL and name not in self.known)


_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def _tables_in(folder: Path, store: Store) -> list[Path]:
    """Hidden files, Excel's lock files and the store's own tables are left out."""
    own = store.root.resolve()
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in ENDINGS
        and file.is_file()
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(folder).parts)
        and not _belongs_to(file.resolve(), own)
    ]
    if not files:
        raise PulseError(f"The folder {folder} holds no table.", f"Give {FORMATS} files.")
    return files


def _belongs_to(file: Path, store: Path) -> bool:
    """MediaCrawler also writes to `./data`, so only what a store itself holds counts."""
    return file.is_relative_to(store) and (
        file.name in ("store.json", "batch.json")
        or (file.suffix == ".parquet" and (store / "store.json").exists() and file.parent != store)
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _printable(name: str) -> str:
    """An archive from Windows leaves GBK bytes in file names."""
    return name.encode("utf-8", "backslashreplace").decode("utf-8")
