"""A program that cleans up after a training that was killed outright: `watchdog.py JVM_PID FOLDER`."""

import os
import shutil
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    # Only the training process holds the other end, so the input ends when it does, however that happens.
    sys.stdin.read()
    with suppress(ProcessLookupError):
        os.kill(int(sys.argv[1]), signal.SIGKILL)
    shutil.rmtree(sys.argv[2], ignore_errors=True)
