"""A topic's imported files: their names as sources, and the paths and contents by which they are known."""

import hashlib
from collections import defaultdict
from itertools import count
from pathlib import Path

from weibo_pulse.core.errors import PulseError
from weibo_pulse.importing.finding import printable
from weibo_pulse.schema import CRAWL
from weibo_pulse.store import Imported, Store, imports


class Sources:
    """The same content is the same source, from however many paths it was imported."""

    def __init__(self, store: Store, topic: str) -> None:
        self.topic = topic
        self.known: dict[str, Imported] = {}
        """By name, oldest first."""
        self._by_content: dict[str, list[str]] = defaultdict(list)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        for source, file in imports(store, topic).items():
            self.put(source, file)

    def describe(self, path: Path) -> Imported:
        """The record of a file that is about to be imported."""
        file = Imported(path=printable(str(path.resolve())), sha256=_sha256(path))
        copies = {place for source in self.with_content(file.sha256) for place in self._lasting_paths(source)}
        file.copies = sorted(copies - {file.path})
        return file

    def with_content(self, sha256: str) -> list[str]:
        return list(self._by_content[sha256])

    def from_path(self, path: str) -> list[str]:
        return list(self._by_path[path])

    def unused_name(self, path: Path) -> str:
        name = printable(path.name)
        names = (name if number == 1 else f"{name} ({number})" for number in count(1))
        return next(name for name in names if name != CRAWL and name not in self.known)

    def put(self, source: str, file: Imported) -> None:
        self.known[source] = file
        self._by_content[file.sha256].append(source)
        for path in _paths(file):
            self._by_path[path].append(source)

    def remove(self, source: str) -> None:
        file = self.known.pop(source)
        self._by_content[file.sha256].remove(source)
        for path in _paths(file):
            self._by_path[path].remove(source)

    def find(self, given: str | Path) -> list[str]:
        """The sources that a user means by a path, a folder, a pattern or a name. The files may be gone."""
        path = Path(given).expanduser()
        place = printable(str(path.resolve()))
        if path.is_file():
            here, same = self.from_path(place), self.with_content(_sha256(path))
            found = [source for source in same if source in here] or here or same
        else:
            paths = [(source, Path(known)) for source, file in self.known.items() for known in _paths(file)]
            found = [source for source, known in paths if known.is_relative_to(place)]
            found = found or [source for source, known in paths if known.match(place) or source == str(given)]
        if not found:
            listed = ", ".join(f"{source} ({file.path})" for source, file in list(self.known.items())[:20])
            raise PulseError(
                f"{given} was not imported into {self.topic!r}.",
                f"Its imported files are: {listed or 'none'}.",
            )
        return found

    def _lasting_paths(self, source: str) -> list[str]:
        """The source's paths; none if its only file has moved."""
        known, path = self.known[source], Path(self.known[source].path)
        stays = known.copies or (path.is_file() and _sha256(path) == known.sha256)
        return _paths(known) if stays else []


def _paths(file: Imported) -> list[str]:
    return [file.path, *file.copies]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
