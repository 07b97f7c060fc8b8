"""The lines of a text file, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from bpmn.errors import TooLarge
from orchestrator.tables.records import UnreadableTable

LINE_CHARACTERS_MAX = 4_000_000


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(path, "rt", encoding=encoding, newline="") as file:
            while line := file.readline(LINE_CHARACTERS_MAX):
                if len(line) == LINE_CHARACTERS_MAX:
                    raise TooLarge(f"{path} has a line of more than {LINE_CHARACTERS_MAX:,} characters")
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise UnreadableTable(
            f"{path} is not {encoding.removesuffix('-sig')} text, an Excel workbook or a Parquet file. If it is text, "
            "give its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise UnreadableTable(f"--encoding {encoding} is not known; try cp1252, latin-1 or utf-16") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UnreadableTable(f"{path} is a damaged or incomplete gzip file ({error}); copy it again") from None
