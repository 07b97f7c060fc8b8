import http.client
import random

import pytest

from bpmn.errors import Rejection
from tests.support.h2o import start_cluster, trained, write_table


def test_odd_names_and_levels_reach_the_model_unharmed(tmp_path):
    levels = ["Zürich", "東京 🗼", 'say "hi", it\'s', "back\\slash\\n", "two\nlines", "NA", "007", "[x]"]
    target = 'cost, in "€"'
    rows = [{"städte [a, b]": levels[n % 8], "it's": n % 3, target: 10 * (n % 8)} for n in range(400)]

    _, model, _ = trained(write_table(tmp_path / "t.csv", rows), target, ntrees=5, learn_rate=1)

    assert model.inputs == ("städte [a, b]", "it's")
    assert model.predict(rows[:8])["predict"] == pytest.approx(range(0, 80, 10), abs=1)


def test_the_defaults_find_a_rare_class(tmp_path):
    rng = random.Random(1)
    rows = [{"amount": rng.lognormvariate(3, 1), "hour": rng.randrange(24)} for _ in range(8000)]
    rows = [row | {"verdict": "fraud" if row["amount"] > 200 and row["hour"] < 12 else "ok"} for row in rows]

    _, model, metrics = trained(write_table(tmp_path / "t.csv", rows), "verdict")

    assert metrics["area under precision-recall"] > 0.8
    assert model.predict([{"amount": 400, "hour": 3}, {"amount": 30, "hour": 3}])["predict"] == ["fraud", "ok"]
    assert model.score_column == "fraud"


def test_the_defaults_fit_a_target_of_any_scale(tmp_path):
    rows = [{"area": area, "price": 3000 * area} for area in range(30, 400)]
    _, _, metrics = trained(write_table(tmp_path / "t.csv", rows), "price")
    assert metrics["R squared"] > 0.99


@pytest.mark.parametrize(
    ("algorithm", "parameters", "message"),
    [
        ("gbm", {"n_trees": 5}, "Did you mean ntrees"),
        ("gbm", {"training_frame": "other"}, "no parameter training_frame"),
        ("gbm", {"ntrees": "many"}, "ntrees cannot be 'many'"),
        ("gbm", {"learn_rate": 7}, "^H2O could not train the model: learn_rate: [^\n]*between 0 and 1$"),
        ("glm", {"interactions": ["a", "b"]}, "interactions"),
    ],
)
def test_a_wrong_parameter_is_explained(tmp_path, algorithm, parameters, message):
    table = write_table(tmp_path / "t.csv", [{"a": n, "b": n % 7, "y": n % 2} for n in range(100)])
    with pytest.raises(Rejection, match=message):
        trained(table, "y", algorithm, **parameters)


def test_the_cluster_answers_nobody_without_its_password():
    start_cluster()
    import h2o

    connection = http.client.HTTPConnection(h2o.connection().base_url.removeprefix("http://"))
    connection.request("GET", "/3/Frames")

    assert (connection.host, connection.getresponse().status) == ("127.0.0.1", 401)
    connection.close()
