"""A model folder and the card that describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeAlias

from sentiment.classifier.outputs import POLARITY_OUTPUTS
from weibo_pulse.core import atomic
from weibo_pulse.core.errors import PulseError

SHIPPED = Path(__file__).parents[1] / "model"
CARD, NETWORK, KEYS = "card.json", "network.onnx", "features.bin"
FORMAT = 2
"""Of the folder and of `features.feature_keys`. Format 1 has no `outputs`: they are the three polarities."""

Card: TypeAlias = dict[str, Any]
"""As JSON has it, since users read it and add to it."""

_REPLACE = "Copy the model folder again, train it again, or reinstall weibo-pulse for the shipped model."


def read_card(folder: Path | None = None) -> Card:
    """What a model says of itself: version, tokenizer, labels, training data with its terms, and figures."""
    path = Path(folder or SHIPPED) / CARD
    try:
        card = json.loads(path.read_bytes())
        if card["format"] not in range(1, FORMAT + 1):
            raise PulseError(
                f"The model in {path.parent} has format {card['format']}, and this release reads up to {FORMAT}.",
                "Train it again with this release, or use the release that made it.",
            )
        if card["version"] != _version(card["files"]):
            raise ValueError("its version does not match its files")
    except OSError as error:
        raise PulseError(
            f"There is no model in {path.parent}: {CARD} cannot be read ({error.strerror}).",
            "Name a folder that `weibo-pulse train` wrote, or none for the shipped model.",
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise PulseError(f"{path} is damaged or is no model card ({error!r}).", _REPLACE) from error
    return card


def outputs_of(card: Card) -> tuple[str, ...]:
    """The names of the network's outputs, in their order."""
    return tuple(card.get("outputs", POLARITY_OUTPUTS))


def learned_comments(card: Card) -> str:
    """The checksums of the ids of those comments in users' sheets that the model was trained on."""
    return " ".join(filter(None, (source.get("comments") for source in card.get("training_data", []))))


def is_measure(folder: Path | None) -> bool:
    """Whether the folder holds a user's own measure, and no classifier of sentiment."""
    return "measure" in read_card(folder)


def read_classifier(folder: Path | None = None) -> tuple[Card, dict[str, bytes]]:
    if is_measure(folder):
        raise PulseError(
            f"{folder} holds a measure of your own, and no classifier of sentiment.",
            f'In a topic\'s settings, name it as measures = ["{folder and folder.name}"].',
        )
    return read_model(folder)


def read_model(folder: Path | None = None) -> tuple[Card, dict[str, bytes]]:
    """The card, and the content of the files that it vouches for."""
    card, files = read_card(folder), {}
    for name in card["files"]:
        path = Path(folder or SHIPPED) / name
        try:
            files[name] = path.read_bytes()
        except OSError as error:
            raise PulseError(f"{path} cannot be read ({error.strerror}).", _REPLACE) from error
        if _sha256(files[name]) != card["files"][name]:
            raise PulseError(f"{path} is damaged: its hash is not the one in {CARD}.", _REPLACE)
    return card, files


def check_new_folder(folder: Path) -> None:
    folder = folder.resolve()  # `absent/..` does not exist, until `absent` is made
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise PulseError(
            f"{folder} already exists and is not an empty folder.", "Give --output a new folder."
        )


def write_model(folder: Path, files: dict[str, bytes], description: Card) -> None:
    """Write the files, and last the card that makes them a model."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: _sha256(content) for name, content in files.items()}
    write_card(folder, {"format": FORMAT, "version": _version(hashes), **description, "files": hashes})


def write_card(folder: Path, card: Card) -> None:
    atomic.write_text(folder / CARD, f"{json.dumps(card, ensure_ascii=False, indent=2)}\n")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _version(hashes: dict[str, str]) -> str:
    further = [hashes[name] for name in sorted(hashes.keys() - {NETWORK, KEYS})]
    return _sha256("".join([hashes[NETWORK], hashes[KEYS], *further]).encode())[:8]
