from click.testing import CliRunner

from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.shop import Shop, model
from webapp.commands.model import command
from workers.rig import running_rig

JSON = "application/json"


def test_a_version_is_uploaded_tried_compared_promoted_and_rolled_back(sqlite, client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('ana', ['designer']))}"
    with running_rig() as rig:
        shop, risk = Shop(rig), "/api/models/risk"
        assert client.post(f"{risk}/versions", b"text", "application/zip").status_code == 400
        assert client.post(f"{risk}/versions", model(50), "application/zip").json()["registered_by"] == "ana"
        assert client.put(f"{risk}/trial", {"version": 2, "percent": 7}, JSON).json()["percent"] == 7
        assert client.put(f"{risk}/trial", {"version": 2}, JSON).json()["percent"] == 0
        shop.pay(70)

        assert round(client.get(f"{risk}/versions/2/comparison").json()["mean_difference"], 2) == 0.61
        assert client.get(f"{risk}/versions/1/figures?first={rig.now.date()}").json()["scored"] == 1
        assert client.get(f"{risk}/versions/1/drift").json()["inputs"][0]["missing"] == 0
        assert client.get(f"{risk}/versions/2").json()["version"]["origin"] == "uploaded"
        assert client.get(f"{risk}/versions/9").status_code == 404

        assert client.delete(f"{risk}/trial").json()["trial"] is None
        assert client.post(f"{risk}/promote", {"version": 2}, JSON).json()["live"] == 2
        assert client.post(f"{risk}/rollback", {"live": 2}, JSON).json()["live"] == 1
        assert client.post(f"{risk}/rollback", {"live": 2}, JSON).status_code == 409
        assert [each["name"] for each in client.get("/api/models").json()] == ["risk"]


def test_the_command_does_the_same(sqlite, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False).output

    with running_rig() as rig:
        shop = Shop(rig)
        (file := tmp_path / "new.zip").write_bytes(model(50))
        assert run("register", str(file), "--as", "risk") == "risk:2\n"
        run("share", "risk:2", "12.5")
        shop.pay(70)
        assert "share 12.5%" in run("list")
        assert run("show", "risk").count("both scored") == 2
        assert (run("promote", "risk:2"), run("rollback", "risk")) == ("risk:2 is live\n", "risk:1 is live\n")
