"""`weibo-pulse.toml`, read and validated."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt, ValidationError, ValidationInfo

from weibo_pulse.core import lexicons
from weibo_pulse.core.crawl_settings import CrawlSettings, Section, Sources
from weibo_pulse.core.errors import PulseError

BUILT_IN_TOPIC = "covid"


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser()).absolute()


SettingsPath = Annotated[Path, AfterValidator(_beside_the_file)]


class TopicSettings(Sources):
    """A `[topics.NAME]` table."""

    model: SettingsPath | None = None
    measures: tuple[SettingsPath, ...] = ()
    lexicon: SettingsPath | None = None
    exclude: tuple[str, ...] = ()
    retention_days: PositiveInt | None = None
    forecast: bool = False
    report: SettingsPath | None = None


class ServeSettings(Section):
    """The `[serve]` table."""

    on_stop: tuple[str, ...] = ()
    """A program and its arguments, run when a run fails for a new cause."""


class Settings(Section):
    crawl: CrawlSettings = CrawlSettings()
    serve: ServeSettings = ServeSettings()
    topics: dict[str, TopicSettings] = Field(default_factory=dict)

    def topic(self, name: str) -> TopicSettings:
        """A topic's settings. One that the file does not name has the defaults."""
        found = self.topics.get(name, TopicSettings())
        if name == BUILT_IN_TOPIC and not found.crawled:
            return found.model_copy(update={"keywords": tuple(lexicons.search_keywords(name))})
        return found

    def crawled_topics(self) -> list[str]:
        """The topics that have sources; without any topic, the built-in one."""
        return [name for name in self.topics or [BUILT_IN_TOPIC] if self.topic(name).crawled]


def settings_path() -> Path:
    return Path(os.environ.get("WEIBO_PULSE_CONFIG") or "weibo-pulse.toml")


def load_settings() -> Settings:
    """The file that `WEIBO_PULSE_CONFIG` names, else the one in the working folder, else the defaults."""
    path = settings_path()
    if not path.exists() and not os.environ.get("WEIBO_PULSE_CONFIG"):
        return Settings()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(content, context=path.parent)
    except OSError as error:
        raise PulseError(f"Cannot read {path}: {error.strerror}.", "Check WEIBO_PULSE_CONFIG.") from None
    except UnicodeDecodeError:
        raise PulseError(f"{path} is not UTF-8.", "Save it as UTF-8, as TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise PulseError(
            f"{path} is not valid TOML: {error}.",
            'Use ASCII quotes and commas, and quote a Chinese topic name: [topics."名称"].',
        ) from None
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise PulseError(f"{path}: {faults}.", "Correct it; docs/operating.md lists the settings.") from None
