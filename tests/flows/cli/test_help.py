import typer
from typer.testing import CliRunner

from flows.cli.app import app


def command_lines(command, words=()):
    yield list(words)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(subcommand, (*words, name))


def test_no_help_page_shows_a_type_beside_a_flag():
    lines = list(command_lines(typer.main.get_command(app)))
    assert ["lexicon", "learn"] in lines
    for words in lines:
        page = CliRunner().invoke(app, [*words, "--help"], env={"COLUMNS": "200"}).stdout
        assert "--help" in page
        assert "<bool>" not in page, words
