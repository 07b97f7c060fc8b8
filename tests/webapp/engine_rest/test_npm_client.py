import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.diagrams import error, on, process
from tests.support.programs import require_program


def test_the_unmodified_javascript_client_works_a_process(lite, casewright, tmp_path):
    api, node, npm = lite, require_program("node"), require_program("npm")
    folder = shutil.copytree(Path(__file__).parent / "npm_client", tmp_path / "client")
    subprocess.run([npm, "ci", "--ignore-scripts", "--prefer-offline"], cwd=folder, check=True, capture_output=True)
    rejected = on(error("REJECTED")).service_task("read").end()
    id = api.started(process("p").service_task("write").service_task("flaky", boundaries=[rejected]).end(), amount=21)

    with casewright.serving() as (url, _):
        command, env = [node, "worker.js", f"{url}/engine-rest"], os.environ | {"TOKEN": api.token}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60)

    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert {name: (seen["types"][name], value) for name, value in seen["variables"].items()} == {
        "amount": ("integer", 21),
        "doubled": ("integer", 42),
        "large": ("long", 2**40),
        "price": ("double", 0.1),
        "nothing": ("null", None),
        "order": ("json", {"lines": [1, "two"]}),
        "when": ("date", "2027-01-04T08:00:00.000Z"),
        "reason": ("string", "stock"),
    }
    assert seen["file"] == ["package.json", (folder / "package.json").read_text()]
    assert seen["retry"] == [1, "busy", "trace"]
    assert api.get(f"history/process-instance/{id}")["state"] == "COMPLETED"
