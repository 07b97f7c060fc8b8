"""The sandbox, reached through a fresh process.

Monty's threads do not survive a fork, and cannot be started again in the child. So a worker whose parent had run a
script before it forked comes this way.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from bpmn.scripts import sandbox

_relays: dict[tuple[int, int], subprocess.Popen[bytes]] = {}


def run(*request: Any) -> Any:
    caller = os.getpid(), threading.get_ident()
    if caller not in _relays:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__]
        _relays[caller] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    relay = _relays[caller]
    assert relay.stdin and relay.stdout
    try:
        relay.stdin.write(pickle.dumps(request))
        relay.stdin.flush()
        answer = pickle.load(relay.stdout)
    except (OSError, EOFError):
        del _relays[caller]
        raise sandbox.Failure("the sandbox stopped; retry") from None
    if isinstance(answer, sandbox.Failure):
        raise answer
    return answer


def serve() -> None:
    with suppress(EOFError):
        while True:
            try:
                answer = sandbox.run_here(*pickle.load(sys.stdin.buffer))
            except sandbox.Failure as failure:
                answer = failure
            sys.stdout.buffer.write(pickle.dumps(answer))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
