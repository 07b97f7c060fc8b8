"""What must be true when the dust has settled, read from the database."""

from collections import Counter

from bpmn.engine import effects
from bpmn.feel import loads
from orchestrator.database import execute, query
from orchestrator.events.models import Event
from orchestrator.processes import history
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import HeldMessage, Instance
from tests.support.instances import leftovers


def watch_jobs():
    """A finished job is deleted, so the database itself notes which claim was the last."""
    execute("CREATE TABLE last_claims (root bigint, topic text, attempt int)")
    execute("""CREATE FUNCTION note_claim() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN INSERT INTO last_claims VALUES (OLD.root_id, OLD.topic, OLD.attempt); RETURN OLD; END'""")
    execute("CREATE TRIGGER noting AFTER DELETE ON orchestrator_job FOR EACH ROW EXECUTE FUNCTION note_claim()")


def violations(accepted, reminders, shown):
    """By promise, some of the things that break it."""
    last_claims = dict(query("SELECT root, attempt FROM last_claims WHERE topic = 'casewright.score'"))
    decisions, alerts, stale = Counter(), Counter(), []
    for instance in Instance.objects.filter(process="card_fraud").iterator():
        variables = variables_of(instance)
        id = variables["event"]["id"]
        facts = [fact for step in history.steps_of(instance.id) for fact in step.facts]
        decisions[id] += sum(isinstance(fact, effects.DecisionEvaluated) for fact in facts)
        is_spot_check = variables.get("sampling_weight") is not None
        alerts[id] += variables.get("decision", "approve") != "approve" or is_spot_check
        if variables.get("scored_in_attempt") != last_claims.get(instance.id):
            stale.append(id)
    alerts = +alerts
    assert alerts, "the run raised no alert, so it would show nothing about cases"
    cases = map(variables_of, Instance.objects.filter(process="fraud_case"))
    in_cases = Counter(alert["event"]["id"] for case in cases for alert in case["alerts"])
    labels = Event.objects.filter(type="FraudLabel").values_list("fields", flat=True)
    reminded = Instance.objects.filter(process="reminder", state="completed").values_list("request_id", flat=True)
    found = {
        "each accepted transaction has one decision": unequal(Counter(accepted), decisions),
        "only the last claim's result counts": stale,
        "each alert is in one case": unequal(alerts, in_cases),
        "each alert was shown to a handler": sorted(alerts.keys() - shown),
        "each alert has one label": unequal(alerts, Counter(loads(fields)["transaction"] for fields in labels)),
        "each timer has ended its instance": unequal(Counter(reminders), Counter(reminded)),
        "nothing is stuck": [*leftovers(), *HeldMessage.objects.all(), *Instance.objects.filter(ended_at=None)],
    }
    print(f"{decisions.total():,} decisions, {alerts.total():,} alerts, {len(reminded):,} timers")
    return {promise: breaches[:5] for promise, breaches in found.items() if breaches}


def unequal(wanted, found):
    return [key for key in wanted.keys() | found.keys() if wanted[key] != found[key]]
