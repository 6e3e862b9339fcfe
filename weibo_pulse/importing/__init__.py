"""From other tools' files to a topic's inbox. `flows.imports.import_files` also builds."""

from weibo_pulse.importing.finding import files_in
from weibo_pulse.importing.importer import FileRefused, Importer
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.sources import Sources
from weibo_pulse.importing.summary import FileSummary

__all__ = ["FileRefused", "FileSummary", "Importer", "Options", "Sources", "files_in"]
