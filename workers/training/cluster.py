"""An H2O cluster to train on: one node that only this process can use, or one that the user runs."""

import json
import secrets
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urlsplit

from bpmn.errors import Rejection

START_TIMEOUT_S = 120
JAVA_WANTED = "Java 8 to 17 (on Debian or Ubuntu: apt install openjdk-17-jre-headless)"
USER = "casewright"
WATCHDOG = Path(__file__).with_name("watchdog.py")


def h2o_jar() -> Path:
    package = find_spec("h2o")
    if package is None or package.origin is None:
        raise Rejection("training needs H2O, which is not installed. Run: pip install 'casewright[train]'")
    return Path(package.origin).parent / "backend" / "bin" / "h2o.jar"


def find_java() -> str:
    if java := shutil.which("java"):
        return java
    raise Rejection(f"training needs {JAVA_WANTED}, but there is no java on the PATH. Scoring needs none.")


def check_tools(url: str | None) -> None:
    """Say what is missing before the slow part."""
    h2o_jar()
    if not url:
        find_java()


def cluster_at(url: str | None) -> AbstractContextManager[Path]:
    return borrowed_cluster(url) if url else running_cluster()


@contextmanager
def borrowed_cluster(url: str) -> Iterator[Path]:
    """As `running_cluster`. It is left running, without anything whose name begins with the folder's."""
    from h2o.exceptions import H2OError

    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or not parts.port:
            raise ValueError(url)
    except ValueError:
        raise Rejection(
            "an H2O cluster's address looks like http://HOST:54321 or https://USER:PASSWORD@HOST:443"
        ) from None
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    with TemporaryDirectory(prefix="casewright-h2o-") as name, ExitStack() as stack:
        try:
            session = stack.enter_context(_connection(address, login)).session_id
        except H2OError as error:
            reason = "it refused the user or the password" if "401" in str(error) else "no H2O answers there"
            raise Rejection(f"cannot train on the cluster at {address}: {reason}") from None
        with _watchdog(Path(name), address=address, login=login, session=session):
            yield Path(name)


@contextmanager
def running_cluster() -> Iterator[Path]:
    """Inside, the `h2o` package is connected. It holds its connection globally, so: one cluster at a time.

    Gives a folder that is removed with the cluster, even if this process is killed.
    """
    with TemporaryDirectory(prefix="casewright-h2o-") as name:
        folder, password = Path(name), secrets.token_hex()
        with (folder / "output").open("wb") as output:
            jvm = subprocess.Popen(
                _command(folder, password), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            with (
                _watchdog(folder, jvm=jvm.pid),
                _connection(f"http://{_wait_for_address(jvm, folder)}", (USER, password)),
            ):
                yield folder
        finally:
            jvm.kill()  # it holds nothing worth a clean shutdown
            if jvm.wait() == -signal.SIGINT:  # a terminal's Ctrl-C reaches it too; -Xrs makes that end it at once
                raise KeyboardInterrupt


@contextmanager
def _watchdog(folder: Path, **cluster: object) -> Iterator[None]:
    """After `kill -9` none of our code runs, and the JVM would stay, with a copy of the user's rows."""
    command = [sys.executable, "-I", str(WATCHDOG), str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        assert watchdog.stdin
        watchdog.stdin.write(json.dumps(cluster).encode())
        watchdog.stdin.flush()
        try:
            yield
        finally:
            # Our own JVM we stop ourselves. On another's cluster it cleans up now, as its input is closed.
            if "jvm" in cluster:
                watchdog.kill()


def _command(folder: Path, password: str) -> list[str]:
    # `h2o.init()` would look for peers by multicast, and let any local user run code through the REST port.
    (folder / "peers").touch()
    (folder / "users").write_text(f"{USER}: {password}\n")
    # H2O takes the first free port from here. Two jobs that start together from the same one could race for it.
    first_port = 20_000 + secrets.randbelow(10_000)
    return [
        *(find_java(), "-Xrs", "-Dfile.encoding=UTF-8", f"-Djava.io.tmpdir={folder}", "-XX:-UsePerfData"),
        *("-jar", str(h2o_jar()), "-name", folder.name, "-ice_root", str(folder), "-log_level", "WARN"),
        *("-ip", "127.0.0.1", "-web_ip", "127.0.0.1", "-disable_net", "-disable_flow", "-flatfile", "peers"),
        *("-hash_login", "-login_conf", "users"),
        *("-baseport", str(first_port), "-notify_local", str(folder / "address")),
    ]


def _wait_for_address(jvm: subprocess.Popen[bytes], folder: Path) -> str:
    deadline = time.monotonic() + START_TIMEOUT_S
    while jvm.poll() is None and time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if address := (folder / "address").read_text().strip():
                return address
        time.sleep(0.05)
    last_words = "\n".join((folder / "output").read_text(errors="replace").splitlines()[-8:])
    raise Rejection(f"H2O did not start. It needs {JAVA_WANTED}. Its last words were:\n{last_words}")


@contextmanager
def _connection(address: str, login: tuple[str, str] | None) -> Iterator[Any]:
    import h2o

    # It would warn of a proxy, which it does not use for this address, and print that the pinned release is old.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
        connection = h2o.connect(url=address, auth=login, verbose=False)
    h2o.no_progress()
    try:
        yield connection
    finally:
        connection.close()
