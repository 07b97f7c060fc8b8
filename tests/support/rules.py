"""Rule files for tests."""

from textwrap import dedent

from benchmarks.scratch_log import batches, features, log
from orchestrator import catalog
from orchestrator.events import index_keys
from orchestrator.mojo import read_model
from orchestrator.rules import read_rules
from tests.support.programs import ROOT

EXAMPLE = ROOT / "orchestrator/examples/card_fraud"


def deploy_rules(text, solution="test"):
    """Returns the deployment's id."""
    file, content = f"{solution}.rules.yaml", dedent(text).encode()
    stored = catalog.store(solution, [catalog.Artifact("rules", solution, solution, file, content)])
    index_keys(read_rules(file, content))
    return stored.deployment.id


def example_scores(items):
    """The shipped model's score for each transaction, with whether it is a fraud."""
    deployment = deploy_rules((EXAMPLE / "card_fraud.rules.yaml").read_text())
    model = read_model("model.zip", (EXAMPLE / "card_fraud_model.zip").read_bytes())
    scored = []
    for batch in batches(items):
        if frauds := log(batch):
            scored += zip(model.predict(list(features(deployment, frauds)))["p1"], frauds.values(), strict=True)
    return scored


def flag_rates(items):
    """The share of transactions that are sent for review or declined, and the share of those that are frauds."""
    scored = example_scores(items)
    flagged = [is_fraud for score, is_fraud in scored if score >= 0.5]
    return len(flagged) / len(scored), sum(flagged) / len(flagged)
