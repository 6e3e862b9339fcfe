"""The files that a user means by paths, patterns and folders."""

import glob
from collections.abc import Iterable
from pathlib import Path

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import FORMATS
from weibo_pulse.store import Store

ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".xlsb", ".ods", ".parquet", ".har")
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


def printable(name: str) -> str:
    """A path or file name as valid text. An archive from Windows leaves GBK bytes in names."""
    return name.encode("utf-8", "backslashreplace").decode("utf-8")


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
