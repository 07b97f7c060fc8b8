import os
import signal
import subprocess

import httpx

from webapp.server import STOP_WITHIN_S


def test_ctrl_c_stops_the_server_without_its_having_to_be_killed(casewright):
    with casewright.serving(stderr=subprocess.PIPE, start_new_session=True) as (address, server):
        httpx.get(f"{address}/healthz", timeout=60).raise_for_status()

        os.killpg(server.pid, signal.SIGINT)

        _, errors = server.communicate(timeout=STOP_WITHIN_S)
    assert (server.returncode, errors) == (0, "")
