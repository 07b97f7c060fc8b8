import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from orchestrator.people.accounts import ensure_user, issue_token


class Api:
    """The API in this process, as one user. A call must have the given status, or else succeed, and gives its JSON."""

    def __init__(self, name="ada", role="admin", groups=()):
        self.token = issue_token(ensure_user(name, [role], groups))
        self.client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {self.token}"})

    def user(self, name, role, groups=()):
        return Api(name, role, groups)

    def send(self, method, path, body=None, **query):
        content = body if isinstance(body, bytes) else "" if body is None else json.dumps(body)
        return self.client.generic(method, f"/engine-rest/{path}", content, "application/json", query_params=query)

    def get(self, path, /, status=None, **query):
        return checked(self.send("GET", path, **query), status)

    def post(self, path, /, status=None, **body):
        return checked(self.send("POST", path, body), status)

    def put(self, path, /, status=None, **body):
        return checked(self.send("PUT", path, body), status)

    def delete(self, path, /, status=None, **query):
        return checked(self.send("DELETE", path, **query), status)

    def upload(self, path, files, status=None, **fields):
        parts = {name: SimpleUploadedFile(name, content) for name, content in files.items()}
        return checked(self.client.post(f"/engine-rest/{path}", parts | fields), status)

    def deploy(self, *processes, files=None, status=None, **options):
        files = {f"{process.key}.bpmn": process.xml() for process in processes} | (files or {})
        fields = {name.replace("_", "-"): value for name, value in options.items()}
        return self.upload("deployment/create", files, status, **fields)

    def start(self, key, business_key=None, /, **variables):
        typed = {name: {"value": value} for name, value in variables.items()}
        return self.post(f"process-definition/key/{key}/start", businessKey=business_key, variables=typed)["id"]

    def started(self, process, business_key=None, /, **variables):
        self.deploy(process)
        return self.start(process.key, business_key, **variables)

    def column(self, field, path, /, **query):
        return [row[field] for row in self.get(path, **query)]

    def values(self, path):
        return {name: typed["value"] for name, typed in self.get(path).items()}

    def fetch(self, topic, worker="w", count=10, **options):
        topics = [{"topicName": topic, "lockDuration": 60_000, **options}]
        return self.post("external-task/fetchAndLock", workerId=worker, maxTasks=count, topics=topics)


def checked(response, status):
    assert response.status_code in ([status] if status else [200, 204]), response.content
    assert response.get("Content-Type") == ("application/json" if response.content else None)
    return json.loads(response.content) if response.content else None


@pytest.fixture
def api(rig):
    """On each database."""
    return Api()


@pytest.fixture
def lite(sqlite):
    """For what depends neither on the database nor on the time."""
    return Api()


@pytest.fixture
def on_the_wall_clock(database):
    """For a test with other threads or processes, which do not follow the rig's clock."""
    return Api()
