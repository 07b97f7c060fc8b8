"""A request or several for each route that the access test declares."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path
from string import Template

from django.test import Client

from orchestrator import clock
from orchestrator.database import query
from orchestrator.people.accounts import issue_token
from orchestrator.people.models import User
from tests.webapp.test_access import declared

HERE = Path(__file__).parent
PART = re.compile("<.*?>")
CATCH_ALLS = ("/api/", "<path:rest>")
FORM = "application/x-www-form-urlencoded"


class NotReached(Exception):
    """Its cost would be that of a refusal."""


@dataclass(frozen=True)
class Request:
    method: str
    route: str
    query: str = ""
    body: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.route}{self.query} {self.body}"[:150].strip()


def requests() -> Iterator[Request]:
    written = defaultdict(list)
    for line in (HERE / "requests.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            method, address, *body = line.split(maxsplit=2)
            route, mark, parameters = address.partition("?")
            written[method, route].append(Request(method, route, mark + parameters, *body))
    served = declared()
    for method, route in sorted(served, key=lambda each: each[::-1]):
        # A list that takes its filters either way is asked once.
        is_twin = method == "POST" and route.startswith("/engine-rest") and ("GET", route) in served
        if (method, route) in written:
            yield from written[method, route]
        elif method not in ("HEAD", "OPTIONS") and not route.endswith(CATCH_ALLS):
            yield Request(method, route, body="{}" if is_twin else "")


class Walker:
    def __init__(self) -> None:
        table = ConfigParser(delimiters="=", interpolation=None)
        table.optionxform = str  # type: ignore[assignment, method-assign]
        table.read(HERE / "subjects.ini")
        self.places = table["places"]
        self.subjects = {name: str((query(sql) or [("none",)])[0][0]) for name, sql in table["subjects"].items()}
        self.subjects["now"] = f"{clock.now():%Y-%m-%dT%H:%M:%SZ}"
        self.user = User.objects.get(username="wide")
        self.token = {"Authorization": f"Bearer {issue_token(self.user)}"}

    def address(self, route: str) -> str:
        """Each part is filled as the longest place that ends with it says."""

        def value(part: re.Match[str]) -> str:
            known = [place for place in self.places if route[: part.end()].endswith(place)]
            return self.places[max(known, key=len)] if known else "1"

        return PART.sub(value, route)

    def asking(self, request: Request) -> Callable[[], int]:
        is_call = request.route.startswith(("/api/", "/engine-rest/", "/metrics"))
        client = Client(SERVER_NAME="localhost", headers=self.token if is_call else {}, raise_request_exception=False)
        if not is_call:
            client.force_login(self.user)
        address, body = (
            Template(text).substitute(self.subjects)
            for text in (self.address(request.route) + request.query, request.body)
        )

        def ask() -> int:
            response = client.generic(request.method, address, body, "application/json" if is_call else FORM)
            content = response.getvalue()
            if response.status_code >= 400:
                raise NotReached(f"{response.status_code} {content[:200].decode() if is_call else ''}")
            return len(content)

        return ask
