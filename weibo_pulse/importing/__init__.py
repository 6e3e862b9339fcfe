"""From other tools' files to a topic's inbox. `flows.imports.import_files` also builds."""

from weibo_pulse.importing.options import Options
from weibo_pulse.importing.sources import Sources, files_in
from weibo_pulse.importing.summary import FileSummary

__all__ = ["FileSummary", "Options", "Sources", "files_in"]
