"""The sandbox, reached through a fresh process.

Monty's threads do not survive a fork, and cannot be started again in the child. So a worker whose parent had run a
script before it forked comes this way.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from bpmn.scripts import sandbox

# By process id, as a forked child must not use its parent's.
_idle: dict[int, list[subprocess.Popen[bytes]]] = {}


def _take(idle: list[subprocess.Popen[bytes]]) -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        return idle.pop()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def run(*request: Any) -> Any:
    idle = _idle.setdefault(os.getpid(), [])
    relay = _take(idle)
    assert relay.stdin and relay.stdout
    try:
        relay.stdin.write(pickle.dumps(request))
        relay.stdin.flush()
        answer = pickle.load(relay.stdout)
    except BaseException as error:
        # Its answer may still come, and the next script would take it for its own.
        with suppress(OSError), relay:
            relay.kill()
        if isinstance(error, OSError | EOFError):
            raise sandbox.Failure("the sandbox stopped; retry") from None
        raise
    idle.append(relay)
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
