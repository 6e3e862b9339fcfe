"""The user's private folder, and the keyed hash that stands in for authors."""

import hashlib
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_config_path

from weibo_pulse.core.atomic import write_text
from weibo_pulse.core.errors import PulseError

KEY_FILE = "hashing.key"
BY_ID = "id:"


def home() -> Path:
    """The folder of the cookie, the hashing key and the account's lock, readable by this user alone."""
    folder = Path(os.environ.get("WEIBO_PULSE_HOME") or user_config_path("weibo-pulse", appauthor=False))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_private(name: str, content: str) -> Path:
    """Replace a file in the private folder in one step."""
    write_text(home() / name, content, private=True)
    return home() / name


class Hasher:
    """Hashes under the user's key, which is made on first use. Unkeyed, numeric ids could be enumerated."""

    def __init__(self) -> None:
        path = home() / KEY_FILE
        with FileLock(home() / "hashing.lock"):
            if not path.exists():
                write_private(KEY_FILE, secrets.token_hex(32))
        key = path.read_bytes().strip()
        if len(key) != 64:
            raise PulseError(
                f"The hashing key {path} is damaged.",
                "Restore it from a backup, or delete it to have a new one made.",
            )
        self._keyed = hashlib.blake2b(key=key, digest_size=10)
        self.fingerprint = self.digest("fingerprint")

    def digest(self, text: str) -> str:
        state = self._keyed.copy()
        state.update(text.encode("utf-8", "replace"))
        return state.hexdigest()

    def account_keys(self, author_ids: Iterable[bytes]) -> list[str]:
        """`author_key` for many accounts, in half the time."""
        start, keys = self._keyed.copy(), []
        start.update(BY_ID.encode())
        for author_id in author_ids:
            state = start.copy()
            state.update(author_id)
            keys.append(state.hexdigest())
        return keys

    def author_key(self, author_id: str | int | None, name: str | None = None) -> str | None:
        """The stand-in for an author: from the account's id, else its name."""
        if author_id not in (None, ""):
            return self.digest(f"{BY_ID}{author_id}")
        return self.digest(f"name:{name}") if name else None
