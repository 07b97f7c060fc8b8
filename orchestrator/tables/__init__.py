"""The one place that reads tables: CSV, workbooks, JSON Lines and Parquet, as people save them.

Each format becomes a `Source` of raw cells. `Table` decides how each column spells its numbers and dates, and turns
the cells into values. Nothing here needs Django.
"""

from orchestrator.tables.cells import Kind
from orchestrator.tables.chunk import Chunk
from orchestrator.tables.records import BadRow, Row, UnreadableTable, name_key
from orchestrator.tables.spelling import AmbiguousSpelling, Spelling
from orchestrator.tables.table import Table, open_table

__all__ = [
    "AmbiguousSpelling",
    "BadRow",
    "Chunk",
    "Kind",
    "Row",
    "Spelling",
    "Table",
    "UnreadableTable",
    "name_key",
    "open_table",
]
