"""Results as a terminal table, JSON Lines, CSV, a spreadsheet or tagged text."""

import codecs
import csv
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import typer

from handful.cells import as_text
from handful.checks import require_extra
from handful.cli import tagged
from handful.cli.journal import Journal, Tally, journal_for
from handful.cli.sheets import write_sheet
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.files import replacing
from handful.inputs.queries import Input
from handful.tasks.rows import Layout

Answers = Iterator[tuple[Input, Any]]

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FOR_ENTITIES = {".conll": "bioes", ".bioes": "bioes", ".html": "html", ".htm": "html"}
_ROWS_A_PAGE = 1024


class Writer:
    def __init__(
        self,
        output: Path | None,
        format: str | None,
        resume: bool = False,
        cluster: str | None = None,
        for_entities: bool = False,
    ) -> None:
        suffixes = _BY_SUFFIX | _FOR_ENTITIES if for_entities else _BY_SUFFIX
        by_suffix = suffixes.get(output.suffix.lower()) if output else None
        if output and not (by_suffix or format):
            raise DataError(
                f"{output}: end its name with .csv, .tsv, .xlsx or .jsonl, or give --format."
            )
        if by_suffix and format not in (None, by_suffix):
            raise DataError(f"{output}: its suffix is not that of --format {format}. Drop one.")
        if output and output.suffix.lower() == ".handful":
            raise DataError(f"{output}: that is a model's name. Choose another for the answers.")
        self._output, self._resume, self._cluster = output, resume, cluster
        if cluster:
            require_extra("ray", "--ray", "ray")
        self._format = by_suffix or format or ("table" if sys.stdout.isatty() else "csv")
        is_file = output is not None and (output.is_file() or not output.exists())
        self._is_resumable = is_file and self._format in ("csv", "tsv", "jsonl", "bioes")
        if resume and not self._is_resumable:
            raise DataError("--resume needs -o with a .csv, .tsv or .jsonl file.")

    def write(self, model: Any, inputs: Iterable[Input], to_label: bool = False) -> None:
        """Write the answers. The exit status is 1 if some inputs are unreadable, 2 if all are.

        The inputs are gone through twice, so that a fault in the last row shows before slow work.
        With `to_label` the labels are left blank, so that no guess is learned as the user's word.
        """
        layout, total = Layout(model), 0
        job = hashlib.sha256(f"{model.identity()} {self._format}".encode())
        for source in inputs:
            layout.include(source)
            job.update(ascii((source.shown, source.row)).encode())
            total += 1

        with self._opened(job.hexdigest()) as journal, ExitStack() as running:
            tally = journal.tally
            if self._cluster:
                from handful.integrations.ray import answers_on, connected

                running.enter_context(connected(self._cluster))
                answers = answers_on(model, inputs, tally.rows, total)
            else:
                answers = model.answers(islice(inputs, tally.rows, None), total=total - tally.rows)
            if to_label and self._format != "table":
                answers = ((s, replace(r, label=None, labels=None)) for s, r in answers)
            self._write(journal, layout, model, _tallied(answers, journal, total))
        if self._output:
            noun = "text" if model.task == "tag" else "row"
            notice(f"Wrote {counted(total, noun)} to {self._output}.")
        if tally.errors:
            notice(
                f"{tally.errors:,} of {total:,} inputs could not be read. "
                f"The first: {tally.first_error}"
            )
            raise typer.Exit(1)

    @contextmanager
    def _opened(self, job: str) -> Iterator[Journal]:
        if not self._output:
            yield Journal(sys.stdout.buffer, Tally())
        elif self._is_resumable:
            with journal_for(self._output, job, self._resume) as journal:
                yield journal
        else:
            with replacing(self._output) as file:
                yield Journal(file, Tally())

    def _write(self, journal: Journal, layout: Layout, model: Any, answers: Answers) -> None:
        header = [] if journal.tally.rows else [layout.header()]
        # Ask for the first answer before writing anything, so that a mistake prints no header.
        answers = chain(list(islice(answers, 1)), answers)
        rows = chain(header, (row for answer in answers for row in layout.rows(*answer)))
        results = (result for _, result in answers)
        text: Any = codecs.getwriter("utf-8")(journal.file, "backslashreplace")
        if self._format == "xlsx":
            write_sheet(journal.file, rows)
        elif self._format == "jsonl":
            for result in results:
                text.write(json.dumps(result.to_dict(), ensure_ascii=False) + "\n")
        elif self._format == "bioes":
            for result in results:
                text.write("".join(tagged.bioes_lines(result)))
        elif self._format == "html":
            for part in tagged.page_parts(results, model.labels):
                text.write(str(part))
        elif self._format == "table" and model.task == "tag":
            tagged.print_tagged(results, model.labels, text if self._output else None)
        elif self._format == "table":
            from handful.cli.reports import print_results

            for page in batched(results, _ROWS_A_PAGE, strict=False):
                print_results(page, text if self._output else None)
        else:
            writer = csv.writer(text, "excel-tab" if self._format == "tsv" else "excel")
            writer.writerows(map(as_text, row) for row in rows)
        journal.file.flush()


def _tallied(answers: Answers, journal: Journal, total: int) -> Answers:
    tally = journal.tally
    for source, result in answers:
        if result.error:
            tally.errors, tally.first_error = tally.errors + 1, tally.first_error or result.error
            if tally.errors == total:
                raise DataError(tally.first_error)
        yield source, result
        tally.rows += 1  # The next answer is asked for only once this one has been written.
        journal.mark()
