"""A program that cleans up after a training, even one that was killed outright: `watchdog.py FOLDER`.

Its input is JSON: the process id of a JVM to stop, or how to reach a cluster that is to be left clean.
"""

import json
import os
import shutil
import signal
import sys
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

PATIENCE_S = 30
ATTEMPTS = 4


def clean(prefix: str, address: str, login: list[str] | None, session: str) -> None:
    headers = {"Authorization": f"Basic {b64encode(':'.join(login).encode()).decode()}"} if login else {}

    def call(method: str, path: str) -> Any:
        with urlopen(Request(address + path, headers=headers, method=method), timeout=PATIENCE_S) as response:
            return json.load(response)

    def running_jobs() -> list[str]:
        jobs = (job for job in call("GET", "/3/Jobs")["jobs"] if job["dest"]["name"].startswith(prefix))
        return [job["key"]["name"] for job in jobs if job["status"] in ("CREATED", "RUNNING", "CANCEL_PENDING")]

    # A job that has not stopped yet holds its keys locked.
    deadline = time.monotonic() + PATIENCE_S
    while (jobs := running_jobs()) and time.monotonic() < deadline:
        for job in jobs:
            call("POST", f"/3/Jobs/{quote(job)}/cancel")
        time.sleep(0.2)
    for kind, member in (("Models", "model_id"), ("Frames", "frame_id")):
        for found in call("GET", f"/3/{kind}")[kind.lower()]:
            if (name := found[member]["name"]).startswith(prefix):
                call("DELETE", f"/3/DKV/{quote(name)}")
    call("DELETE", f"/4/sessions/{session}")


if __name__ == "__main__":
    # Only the training process holds the other end, so the input ends when it does, however that happens.
    cluster, folder = json.load(sys.stdin), Path(sys.argv[1])
    if "jvm" in cluster:
        with suppress(ProcessLookupError):
            os.kill(cluster["jvm"], signal.SIGKILL)
    else:
        # H2O fails to list its frames if one is removed meanwhile.
        for attempt in range(1, ATTEMPTS + 1):
            try:
                clean(folder.name, **cluster)
                break
            except OSError as error:
                if attempt == ATTEMPTS:
                    print(f"casewright: {folder.name}* may be left on the H2O cluster: {error}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
