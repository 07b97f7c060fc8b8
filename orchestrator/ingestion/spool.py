"""Puts a file's entries in time order on disk, however many there are."""

import os
import pickle
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain
from operator import gt, itemgetter, lt
from tempfile import TemporaryFile

from bpmn.errors import Rejection
from orchestrator.ingestion.entries import Entry

BLOCK_ENTRIES = 256
# How much is sorted in memory at a time, counted as it is on disk. In memory it takes about four times as much.
RUN_BYTES = 8_000_000

# Where some entries are in the file, and their size.
Block = tuple[int, int]
time_of = itemgetter(0)


class Spool:
    """Most files are in order already, one way or the other, and are then only read back."""

    def __init__(self) -> None:
        # It has no name, so it is gone even if the process is killed.
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._blocks: list[Block] = []
        self._runs: list[list[Block]] = []
        self._rises = self._falls = False

    def close(self) -> None:
        self._file.close()

    def fill(self, chunks: Iterable[list[Entry]]) -> None:
        times: list[int] = []
        for entries in chunks:
            times = [*times[-1:], *map(time_of, entries)]
            self._rises = self._rises or any(map(lt, times, times[1:]))
            self._falls = self._falls or any(map(gt, times, times[1:]))
            self._blocks += self._write(entries)
        if self._rises and self._falls:
            self._runs = [self._write(sorted(run, key=time_of)) for run in self._unsorted_runs()]

    def in_order(self) -> Iterator[Entry]:
        """Of two rows with the same time, the lower one came first in a file that has its newest rows on top."""
        if self._runs:
            return in_time_order([chain.from_iterable(map(self._read, run)) for run in self._runs])
        if self._falls:
            return chain.from_iterable(reversed(self._read(block)) for block in reversed(self._blocks))
        return chain.from_iterable(map(self._read, self._blocks))

    def _unsorted_runs(self) -> Iterator[list[Entry]]:
        run: list[Entry] = []
        size_bytes = 0
        for block in self._blocks:
            run += self._read(block)
            size_bytes += block[1]
            if size_bytes >= RUN_BYTES or block is self._blocks[-1]:
                yield run
                run, size_bytes = [], 0

    def _write(self, entries: list[Entry]) -> list[Block]:
        blocks = []
        for start in range(0, len(entries), BLOCK_ENTRIES):
            content = pickle.dumps(entries[start : start + BLOCK_ENTRIES])
            blocks.append((self._file.tell(), len(content)))
            try:
                while content:
                    content = content[self._file.write(content) :]
            except OSError as error:
                problem = f"the rows could not be sorted ({error.strerror})"
                raise Rejection(f"{problem}; set TMPDIR to a folder with more room") from None
        return blocks

    def _read(self, block: Block) -> list[Entry]:
        offset, size_bytes = block
        entries: list[Entry] = pickle.loads(os.pread(self._file.fileno(), size_bytes, offset))
        return entries


def in_time_order(sources: list[Iterator[Entry]]) -> Iterator[Entry]:
    """Ties go by the order of the sources."""
    return sources[0] if len(sources) == 1 else iter(merge(*sources, key=time_of))
