import re
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.support.programs import ROOT, free_port, require_program
from tests.support.servers import is_listening, running, wait_until

pytestmark = pytest.mark.slow

LEFT_OUT = (".git", ".venv", ".casewright", ".*_cache", "__pycache__", "node_modules", "static")


def test_the_wheel_holds_all_that_the_demo_needs(casewright, tmp_path):
    require_program("npm")
    # Built from a copy, as building writes the bundles that other tests are serving.
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(*LEFT_OUT))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")
    port = free_port()
    program = f"import webapp.commands as c; assert c.__file__.startswith({str(installed)!r}); c.main()"
    command = [sys.executable, "-c", program, "demo", "--port", str(port)]

    with (
        running(command, cwd=installed, env=casewright.env, stdout=subprocess.PIPE, text=True) as demo,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, timeout=60) as browser,
    ):
        link = next(line.strip() for line in demo.stdout if "/sign-in/" in line)
        wait_until(lambda: is_listening(port), "the demo")
        case = browser.get(re.search(r"/work/tasks/\d+", browser.get(link).text)[0]).text
        statuses = {path: browser.get(path).status_code for path in re.findall(r'"(/static/[^"]+)"', case)}

    assert (len(statuses) > 2, set(statuses.values())) == (True, {200})
