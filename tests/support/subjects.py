"""For the tests of retention and erasure."""

from django.db import connection

from orchestrator import clock
from orchestrator.cases.models import Attachment, AttachmentContent, Download, Draft, Note
from orchestrator.processes.models import Task


def add_evidence(root, text, content=None):
    """A note, a draft, a file and its download, each holding the text."""
    of_case = {"root_id": root, "actor": "ann", "at": clock.now()}
    Note.objects.create(**of_case, text=f"I rang {text}, twice.")
    Draft.objects.create(
        **of_case, task=Task.objects.filter(root=root)[0], answers=f'{{"why":"\\n{text}"}}', revision=1
    )
    file = Attachment.objects.create(**of_case, name=f"{text}.txt", media_type="", size=1, sha256="0")
    AttachmentContent.objects.create(attachment=file, content=content or text.encode())
    Download.objects.create(**of_case, way="downloaded", name=file.name)


def tables_holding(text):
    """From a dump of every table that the database has, whatever the models say."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            for cell in (cell for row in cursor.fetchall() for cell in row):
                written = bytes(cell).decode(errors="replace") if isinstance(cell, bytes | memoryview) else str(cell)
                if text.lower() in written.lower():
                    found.add(table.removeprefix("orchestrator_"))
    return found
