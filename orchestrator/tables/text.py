"""The lines of a text file, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from bpmn.errors import TooLarge
from orchestrator.tables.records import UnreadableTable, chunks

LINE_CHARACTERS_MAX = 4_000_000
LINES_PER_CHUNK = 16


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    return chain.from_iterable(_chunks_of_lines(path, encoding))


def _chunks_of_lines(path: Path, encoding: str) -> Iterator[list[str]]:
    try:
        with path.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(path, "rt", encoding=encoding, newline="") as file:
            for lines in chunks(iter(partial(file.readline, LINE_CHARACTERS_MAX), ""), LINES_PER_CHUNK):
                if max(map(len, lines)) == LINE_CHARACTERS_MAX:
                    raise TooLarge(f"{path} has a line of more than {LINE_CHARACTERS_MAX:,} characters")
                if "\0" in "".join(lines):
                    raise UnicodeError
                yield lines
    except UnicodeError:
        raise UnreadableTable(
            f"{path} is not {encoding.removesuffix('-sig')} text, an Excel workbook or a Parquet file. If it is text, "
            "give its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise UnreadableTable(f"--encoding {encoding} is not known; try cp1252, latin-1 or utf-16") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UnreadableTable(f"{path} is a damaged or incomplete gzip file ({error}); copy it again") from None
