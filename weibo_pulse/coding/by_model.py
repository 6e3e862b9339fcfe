"""`code`: having a language model fill a sheet."""

import hashlib
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from weibo_pulse.coding.batches import Answers
from weibo_pulse.coding.codebook import Codebook, load_codebook
from weibo_pulse.coding.codes import MODEL_LABELLED, RECORD
from weibo_pulse.coding.endpoint import (
    RESUME,
    Answer,
    Endpoint,
    Failure,
    Usage,
    checked_address,
    instructions,
    is_on_this_machine,
    question,
)
from weibo_pulse.coding.sheet import CODE, Sheet, read_sheet, write_sheet
from weibo_pulse.core.atomic import remove_leftovers
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.masking import mask
from weibo_pulse.core.progress import progress
from weibo_pulse.core.values import EMPTY
from weibo_pulse.files import TableWriter
from weibo_pulse.schema import is_reserved

BATCH_SIZE, LARGEST_BATCH = 10, 50
TIMEOUT = 120.0
LONGEST_TEXT = 2_000
"""Characters. The rest of a longer text is not sent."""
MOST_UNANSWERED = 3
"""So many requests in a row may time out or fail before the run stops."""
MOST_REJECTED = 8
"""So many texts in a row may be rejected, each by itself, before the run stops."""
BYTES_A_TOKEN, TOKENS_A_CODE = 3, 8


@dataclass(frozen=True)
class Coded:
    """What a run did. In a dry run, `usage` is an estimate and nothing is coded."""

    output: Path
    column: str
    labelled_by: str
    rows: int
    texts: int
    """The distinct texts that lacked a code."""
    usage: Usage
    coded: int = 0
    """The rows that have a code now."""
    blank: dict[str, int] = field(default_factory=dict)
    """The other rows, by cause: `refused`, `malformed`, `unanswered` or `no text`."""
    disputed_lines: list[int] = field(default_factory=list)
    """Rows that got different codes in different batches, and so were coded alone."""
    first_request: str | None = None
    """In a dry run, the instructions and the texts that would be sent first."""


def code(
    file: str | Path,
    *,
    endpoint: str,
    llm: str,
    output: str | Path,
    codebook: str | Path | None = None,
    column: str = CODE,
    text_column: str | None = None,
    batch_size: int = BATCH_SIZE,
    timeout: float = TIMEOUT,
    dry_run: bool = False,
    yes: bool | Callable[[str], bool] = False,
) -> Coded:
    """Fill the blank cells of a sheet's `column` with a model's codes, and write the sheet to `output`.

    Run again with the same arguments, it asks only about what is still blank.

    Args:
        endpoint, llm: an OpenAI-compatible address, and the model's name there. If it needs a key, that
            is read from the environment variable `WEIBO_PULSE_LLM_KEY`.
        codebook: a TOML file with your own question and classes.
        batch_size: the most texts in a request.
        timeout: the seconds to wait for an answer.
        dry_run: send and write nothing, and estimate the requests and tokens.
        yes: allow the texts to leave this machine. A function is given the question, and decides.
    """
    address, book, output = checked_address(endpoint), load_codebook(codebook), Path(output).expanduser()
    if not 1 <= batch_size <= LARGEST_BATCH or not timeout > 0 or not llm.strip():
        raise PulseError(
            f"`code` takes a model's name, 1 to {LARGEST_BATCH} texts a batch, and a timeout above 0.",
            "Check --llm, --batch-size and --timeout.",
        )
    TableWriter(output)  # refuses an unknown format before anything is paid for
    digest = hashlib.sha256(instructions(book).encode()).hexdigest()[:8]
    record = f"{MODEL_LABELLED} by {llm} (codebook {digest})"
    journal = output.with_name(f".{output.name}.answers")
    answers = Answers(journal, record)
    work = _Work(_to_continue(Path(file), output, text_column), column, text_column, record, answers)
    due = [text for text in work.distinct_texts() if answers.verdict(text) is None]
    result = Coded(output, work.column, record, len(work.sheet), len(due), Usage())
    if dry_run:
        return _estimated(result, due, book, batch_size)
    if due and not is_on_this_machine(address):
        _get_consent(yes, address, len(due))

    with closing(Endpoint(address, llm, book, timeout)) as model:
        try:
            _ask_about(work.distinct_texts(), model, answers, batch_size)
        finally:
            if work.fill():
                write_sheet(output, work.sheet.columns, [work.column], book)
    if not output.exists():
        write_sheet(output, work.sheet.columns, [work.column], book)
    journal.unlink(missing_ok=True)
    remove_leftovers(output)
    blank = work.blank_rows()
    return replace(
        result,
        usage=model.usage,
        coded=len(work.sheet) - blank.total(),
        blank=dict(blank),
        disputed_lines=work.disputed_lines(),
    )


class _Work:
    """A sheet's blank cells in one column, and the column beside it that records who coded them."""

    def __init__(
        self, sheet: Sheet, column: str, text_column: str | None, record: str, answers: Answers
    ) -> None:
        self.sheet, self.column = sheet, sheet.find(column) or column
        self._record, self._answers = record, answers
        if is_reserved(self.column) or not column.strip():
            raise PulseError(f"Codes cannot go in a column {column!r}.", "Name another, such as code_llm.")
        self._codes = sheet.columns.setdefault(self.column, [""] * len(sheet))
        self._records = sheet.columns.setdefault(self.column + RECORD, [""] * len(sheet))
        self.texts: dict[int, str] = {}
        """What is sent for each blank row, and for each that an unfinished run has filled and may yet revise."""
        for row, text in enumerate(sheet.texts(text_column)):
            sent, code, coder = mask(text.strip())[:LONGEST_TEXT], self._codes[row], self._records[row]
            if code.strip().lower() in EMPTY or (coder == record and answers.gave(sent, code)):
                self.texts[row] = sent
            elif coder != record and coder.startswith(MODEL_LABELLED):
                raise PulseError(
                    f"The column {self.column!r} of {sheet.path} is already {coder[:100]}.",
                    "For another model or codebook, choose another --output, or another --column.",
                )

    def distinct_texts(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.texts.values())))

    def fill(self) -> bool:
        """Enter the codes that are settled, and tell whether a cell has changed."""
        before = list(self._codes)
        for row, text in self.texts.items():
            code = self._answers.verdict(text)
            self._codes[row], self._records[row] = (code, self._record) if isinstance(code, str) else ("", "")
        return self._codes != before

    def blank_rows(self) -> Counter[str]:
        """How many rows still lack a code, by cause."""
        verdicts = [self._answers.verdict(text) if text else None for text in self.texts.values()]
        return Counter(each.value if each else "no text" for each in verdicts if not isinstance(each, str))

    def disputed_lines(self) -> list[int]:
        rows = [row for row, text in self.texts.items() if self._answers.was_disputed(text)]
        return self.sheet.lines[rows].tolist()


def _to_continue(file: Path, output: Path, text_column: str | None) -> Sheet:
    """The sheet to fill: the output of an earlier run on the same texts, or else the input."""
    sheet = read_sheet(file, text_column)
    if not output.is_file() or not output.stat().st_size:
        return sheet
    if output.samefile(sheet.path):
        raise PulseError(f"{output} is also the input, and would be overwritten.", "Choose another --output.")
    earlier = read_sheet(output, text_column)
    given, written = (Counter(map(str.strip, each.texts(text_column))) for each in (sheet, earlier))
    if given != written:
        raise PulseError(
            f"{output} already exists, and holds other texts than {file}.",
            "Choose another --output, or delete it.",
        )
    return earlier


def _get_consent(yes: bool | Callable[[str], bool], address: str, count: int) -> None:
    unencrypted = ", unencrypted" if address.startswith("http://") else ""
    asked = f"Send {count:,} texts off this machine{unencrypted}, to {address}?"
    agreed = yes(asked) if callable(yes) else yes
    if not agreed:
        raise PulseError(
            f"Nothing was sent: {address} is not on this machine.",
            "If your ethics approval and the service's terms allow the texts to go there, add --yes.",
        )


def _ask_about(texts: list[str], model: Endpoint, answers: Answers, batch_size: int) -> None:
    unsettled, errors = {text for text in texts if not answers.verdict(text)}, Counter[str | Failure]()
    with progress("Coding", len(unsettled), lambda: f"{model.usage.tokens:,} tokens") as advance:
        for batch in answers.to_ask(texts, batch_size):
            answer = model.ask(batch)
            answers.record(batch, answer)
            _stop_if_hopeless(errors, answer, model.address)
            settled = {text for text in unsettled.intersection(batch) if answers.verdict(text)}
            unsettled -= settled
            advance(len(settled))


def _stop_if_hopeless(errors: Counter[str | Failure], answer: Answer, address: str) -> None:
    """Count the `errors` since the last answer. One text can have a batch rejected, so batches do not count."""
    if answer.error is None:
        errors.clear()
    elif answer.codes[0] is Failure.UNANSWERED or len(answer.codes) == 1:
        errors[answer.codes[0]] += 1
    if errors[Failure.UNANSWERED] >= MOST_UNANSWERED or errors[Failure.REFUSED] >= MOST_REJECTED:
        raise PulseError(
            f"{address} keeps failing: {answer.error}.",
            "Check the server and --llm. For a slow model, raise --timeout or lower --batch-size. " + RESUME,
        )


def _estimated(result: Coded, texts: list[str], book: Codebook, batch_size: int) -> Coded:
    """The usage of a run in which all answers agree."""
    answers, usage, first = Answers(None, ""), Usage(), None
    for batch in answers.to_ask(texts, batch_size):
        answers.record(batch, Answer([next(iter(book.classes))] * len(batch)))
        request = f"{instructions(book)}\n\n{question(batch)}"
        first = first or request
        usage.requests += 1
        usage.prompt_tokens += len(request.encode()) // BYTES_A_TOKEN
        usage.completion_tokens += TOKENS_A_CODE * len(batch)
    return replace(result, usage=usage, first_request=first)
