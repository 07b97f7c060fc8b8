"""The files that a browser sends."""

from django.http import HttpRequest

from bpmn.errors import Finding, InvalidFiles
from orchestrator.solutions import Solution, from_files
from orchestrator.solutions.files import gather
from orchestrator.zips import is_shown


def uploaded_solution(request: HttpRequest, name: str | None = None) -> Solution:
    """A browser leaves the folders out of a file's name, so a script sends them as `paths`."""
    sent = request.FILES.getlist("files")
    paths = request.POST.getlist("paths")
    names = [path.lstrip("/") for path in paths] if len(paths) == len(sent) else [str(file.name) for file in sent]
    files = dict(zip(names, sent, strict=True))
    if len(files) < len(sent):
        raise InvalidFiles([Finding(next(each for each in names if names.count(each) > 1), "is given twice")])
    folders = {each.partition("/")[0] if "/" in each else None for each in names}
    if len(folders) == 1 and (folder := folders.pop()):
        name, files = name or folder, {each.partition("/")[2]: file for each, file in files.items()}
    elif not any("/" in each for each in names):
        return from_files({each: file.read() for each, file in files.items() if is_shown(each)}, name)
    return from_files(gather({each: file.size or 0 for each, file in files.items()}, lambda at: files[at].read()), name)
