"""A long run's output so far, kept beside the output file so that a stopped run can carry on."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from handful.feedback import counted, notice
from handful.files import locked, replacing

SECONDS_BETWEEN_MARKS = 5.0


@dataclass
class Tally:
    """How far a run has come."""

    job: str = ""
    """A digest of the model, the inputs and the format."""
    rows: int = 0
    size: int = 0
    errors: int = 0
    first_error: str = ""


class Journal:
    def __init__(self, file: BinaryIO, tally: Tally, record: Path | None = None) -> None:
        self.file, self.tally = file, tally
        self._record, self._marked = record, time.monotonic()

    def mark(self) -> None:
        """Now and then, record that the file holds the tally's rows, each whole."""
        if self._record and time.monotonic() - self._marked >= SECONDS_BETWEEN_MARKS:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.tally.size, self._marked = self.file.tell(), time.monotonic()
            with replacing(self._record) as record:
                record.write(json.dumps(asdict(self.tally)).encode())


@contextmanager
def journal_for(output: Path, job: str, resume: bool) -> Iterator[Journal]:
    """Yield a journal that becomes the output if all goes well, and is kept once marked if not."""
    rows = output.with_name(f"{output.name}.unfinished")
    record = output.with_name(f"{rows.name}.json")
    with locked(rows):
        tally = Tally(**json.loads(record.read_bytes())) if resume and record.exists() else Tally()
        if tally.job == job and rows.exists() and rows.stat().st_size >= tally.size:
            notice(f"Carrying on after {counted(tally.rows, 'row')}.")
        else:
            if resume:
                notice("There is no unfinished run of this model on these inputs. Starting afresh.")
            tally = Tally(job)
            record.unlink(missing_ok=True)
        try:
            with rows.open("a+b") as file:
                if output.exists():
                    shutil.copymode(output, rows)  # A private output stays private.
                file.seek(file.truncate(tally.size))
                yield Journal(file, tally, record)
                file.seek(0)
                with replacing(output) as finished:
                    shutil.copyfileobj(file, finished)
            record.unlink(missing_ok=True)
        finally:
            if record.exists():
                notice(f"The answers so far are in {rows}. To carry on, add --resume.")
            else:
                rows.unlink(missing_ok=True)
