import re
from base64 import b64encode
from itertools import product

from django.test import Client

from orchestrator.people.models import User
from tests.support.decisions import decision, definitions, literal
from tests.support.diagrams import after, message, on, process
from tests.support.servers import wait_until
from webapp.engine_rest import urls
from webapp.engine_rest.fetching import FILTERS, Topic
from webapp.engine_rest.listing import Page
from webapp.engine_rest.reading import Given, names_in

ENDPOINTS = [
    (method, pattern, endpoint)
    for pattern, methods in urls.routes.ENDPOINTS.items()
    for method, endpoint in methods.items()
]
ODD = ["\0", "9" * 30, 2**70, -1, 1.5, True, [None, ["1"]], {"a": {"value": []}}, "9999-12-31T23:59:59.999+0000", "1"]
NEEDED = {
    "workerId": "w",
    "maxTasks": 1,
    "lockDuration": 1,
    "newDuration": 1,
    "retries": 1,
    "errorCode": "E",
    "messageName": "m",
    "name": "m",
    "type": "candidate",
    "variables": {},
    "suspended": False,
    "instructions": [],
}


def filled(pattern, id="1"):
    return re.sub("<.*?>", lambda _: id, pattern)


def busy(api):
    """One of everything, each with the id 1."""
    boundaries = [after("PT1H").end(), on(message("m"), interrupting=False).end()]
    diagram = (
        process("p").decision("decide", "d", "result").parallel("fork").user_task("u", boundaries=boundaries).end()
    )
    diagram.at("fork").service_task("work").end().at("fork").exclusive("stop").when("=unset").end()
    api.deploy(diagram, files={"d.dmn": definitions(decision("d", literal("1")))})
    api.start("p", n=1)
    api.fetch("work")
    api.post("process-instance/delete", processInstanceIds=["99"])


def options_of(endpoint):
    listing = getattr(endpoint.view, "__self__", None)
    if listing is None:
        shape = endpoint.wants.get("given", Given)
        return names_in(shape) if isinstance(shape, type) else {"value", "type", "valueInfo"}
    more = [*getattr(listing, "variables", ()), *getattr(listing, "field_filters", ())]
    return {*listing.filters, *listing.options, *more, *names_in(Page)}


def test_every_route_needs_a_token(lite):
    stranger = Client(SERVER_NAME="localhost", headers={"Authorization": "Bearer wrong"})
    basic = {"Authorization": f"Basic {b64encode(f'any:{lite.token}'.encode()).decode()}"}

    assert {stranger.generic(m, f"/engine-rest/{filled(pattern)}").status_code for m, pattern, _ in ENDPOINTS} == {401}
    assert stranger.get("/engine-rest/version", headers=basic).json() == {"version": "7.23.0"}


def test_a_token_stops_working_soon_after_its_user_does(lite):
    lite.get("version")

    User.objects.update(is_active=False)

    wait_until(lambda: lite.send("GET", "version").status_code == 401, "the refusal", timeout_s=2)


def test_each_role_reaches_only_its_own_routes(lite):
    tasks = r"GET version|GET task.*|POST task(/count)?|\w+ history/task.*"
    tasks += r"|POST task/<id>/(claim|unclaim|assignee|complete|submit-form)"
    allowed = {
        "designer": "GET version|GET deployment.*|POST deployment/create|(GET|POST) (process|decision)-definition.*",
        **dict.fromkeys(("handler", "lead", "party"), tasks),
        "service": ".*",
    }
    for role, routes in allowed.items():
        user = lite.user(role, role)
        for method, pattern, _ in ENDPOINTS:
            is_refused = user.send(method, filled(pattern)).status_code == 403
            assert is_refused != bool(re.fullmatch(routes, f"{method} {pattern}")), (role, method, pattern)


def test_no_odd_id_or_body_is_a_server_error(api):
    busy(api)
    for method, pattern, _ in ENDPOINTS:
        for id in ("%00", "9" * 30, "1-99999999999999999", "p:1:%FF") if "<" in pattern else ():
            assert 400 <= api.send(method, filled(pattern, id), {}).status_code < 500, (method, pattern, id)
    for body in (b"[]", b"{", b'"\xff"', b'{"a":"\\ud800"}', b"[" * 100_000, b'{"a":1e999999999999999999999}'):
        assert api.send("POST", "message", body).status_code == 400


def test_no_odd_value_of_a_filter_is_a_server_error_and_every_sort_works(api):
    busy(api)
    tried = set()
    for method, pattern, endpoint in ENDPOINTS:
        listing = getattr(endpoint.view, "__self__", None)
        if listing and method == "GET" and not pattern.endswith("/count"):
            for name in sorted(options_of(endpoint)):
                # Lists have many filters of the same kind.
                kind = re.sub(".*(Id|Key|Name|Before|After)(?=[A-Z]|s?$)", r"\1", name)
                for value in ["1"] if kind in tried else ODD:
                    assert api.send(method, pattern, {name: value}).status_code in (200, 400), (pattern, name, value)
                tried.add(kind)
            for sort in listing.sorts:
                assert api.get(pattern, sortBy=sort, sortOrder="desc"), (pattern, sort)


def test_no_odd_option_of_a_command_is_a_server_error(api):
    commands = [each for each in ENDPOINTS if each[0] != "GET" and not hasattr(each[2].view, "__self__")]
    busy(api)
    # What ends things comes last.
    commands.sort(key=lambda each: (each[0] == "DELETE", bool(re.search("complete|submit|Error|execute", each[1]))))
    for method, pattern, endpoint in commands:
        options = options_of(endpoint)
        needed = {name: value for name, value in NEEDED.items() if name in options}
        for name, value in product(sorted(options), ODD):
            path = filled(pattern.replace("<key>", "p"))
            assert api.send(method, path, needed | {name: value}).status_code < 500, (pattern, name, value)
    for name, value in product([*FILTERS, *names_in(Topic)], ODD):
        body = {"workerId": "w", "maxTasks": 1, "topics": [{"topicName": "work", "lockDuration": 1, name: value}]}
        assert api.send("POST", "external-task/fetchAndLock", body).status_code < 500, (name, value)
