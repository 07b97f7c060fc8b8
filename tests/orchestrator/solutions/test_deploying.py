from dataclasses import replace
from functools import partial

import pytest

from bpmn.errors import Forbidden, InvalidFiles, Rejection, TooLarge
from orchestrator.catalog.browsing import zipped
from orchestrator.catalog.models import Blob, Deployment, Version
from orchestrator.examples import examples
from orchestrator.solutions import deploy, find_solution, from_files, lint
from orchestrator.solutions.files import is_sheet
from tests.support.diagrams import message, process
from tests.support.instances import at_once, person


def example(**changes):
    """The shipped solution, with `file_name=(old, new)` replaced in files."""
    solution = find_solution("card_fraud")
    files = {name: content for name, content in solution.files.items() if not is_sheet(name)}
    for stem, (old, new) in changes.items():
        name = next(name for name in files if name.replace(".", "_") == stem)
        assert old in files[name]
        files[name] = files[name].replace(old, new)
    return replace(solution, files=files)


def keys(deployed):
    return {(version.kind, version.key, version.number) for version in deployed.new_versions}


@pytest.mark.parametrize("name", examples())
def test_a_shipped_example_has_no_warning(name):
    assert lint(find_solution(name)) == []


def test_the_same_bytes_make_no_new_version(database):
    first, again = deploy(example()), deploy(example())

    assert (len(first.new_versions), again.new_versions, again.deployment) == (9, [], first.deployment)


def test_deploying_the_same_at_once_makes_one_deployment(database):
    at_once(*[partial(deploy, example())] * 3)

    assert Deployment.objects.count() == 1


def test_only_a_changed_file_makes_a_new_version_and_going_back_makes_another(database):
    deploy(example())

    changed = deploy(example(card_decision_dmn=(b"0.5", b"0.4")))
    back = deploy(example())

    assert (keys(changed), keys(back)) == ({("decision", "card_decision", 2)}, {("decision", "card_decision", 3)})


def test_a_loose_file_joins_the_solution_of_its_earlier_version(database):
    deploy(example())
    changed = example(card_fraud_bpmn=(b"Approved", b"Let through")).files["card_fraud.bpmn"]

    deployed = deploy(from_files({"card_fraud (1).BPMN": changed}))

    assert (deployed.deployment.solution, deployed.warnings) == ("card_fraud", [])
    assert keys(deployed) == {("process", "card_fraud", 2)}


def test_broken_files_are_all_named_and_nothing_is_stored(database):
    broken = example(
        card_fraud_bpmn=(b'=decision = "approve"', b"=decision = = 1"),
        card_fraud_model_zip=(b"PK\x03\x04", b"PK\x03\x05"),
    )

    with pytest.raises(InvalidFiles) as refusal:
        deploy(broken)

    places = {(finding.file, finding.element) for finding in refusal.value.findings}
    assert places == {("card_fraud.bpmn", "approve"), ("card_fraud_model.zip", None)}
    assert [model.objects.count() for model in (Deployment, Version, Blob)] == [0, 0, 0]


def test_two_processes_may_not_start_on_one_message(database):
    deploy(example())

    with pytest.raises(InvalidFiles, match=r"rival.bpmn:\d+: start: .* already starts the process fraud_case"):
        deploy(from_files({"rival.bpmn": process("rival", message("Evaluate Fraud")).end().xml()}))

    assert Deployment.objects.count() == 1


def test_solutions_may_share_an_event_type_only_if_they_declare_it_alike(database):
    deploy(from_files({"a.rules.yaml": b"events: {Paid: {fields: {amount: number}}}"}))
    deploy(from_files({"b.rules.yaml": b"events:\n  Paid: {fields: {amount: number}}"}))

    with pytest.raises(InvalidFiles, match=r"c.rules.yaml:1: Paid: a.rules.yaml declares this event otherwise"):
        deploy(from_files({"c.rules.yaml": b"events: {Paid: {fields: {amount: string}}}"}))


def test_what_is_missing_is_a_warning_unless_strict(database):
    diagram = process("p").service_task("job").user_task("task", form="f").call("call", "other").end()
    solution = from_files({"p.bpmn": diagram.xml()})

    with pytest.raises(InvalidFiles):
        deploy(solution, strict=True)
    assert not Deployment.objects.exists()
    assert [warning.element for warning in deploy(solution, topics=[]).warnings] == ["job", "task", "call"]


@pytest.mark.parametrize(
    ("name", "senders"),
    [("Evaluate Fraud", ["ask_for_spot_check", "raise_alert"]), ("Transaction Received", ["CardTransaction"])],
)
def test_a_slip_in_the_name_of_a_message_is_a_warning(name, senders):
    slip = f'name="{name}"'.encode(), f'name="{name.lower()}"'.encode()

    warnings = lint(example(card_fraud_bpmn=slip))

    assert [warning.element for warning in warnings] == senders
    assert all(warning.message.startswith("no process starts on the message") for warning in warnings)


def test_a_message_that_a_deployed_process_waits_for_is_no_warning(sqlite):
    deploy(from_files({"a.bpmn": process("a").catch("wait", message("Paid")).end().xml()}))

    assert deploy(from_files({"b.bpmn": process("b").throw("send", message("Paid")).end().xml()})).warnings == []


def test_a_model_input_that_no_feature_supplies_is_named():
    [warning] = lint(example(card_fraud_rules_yaml=(b" times_usual:", b" ratio:")))

    assert (warning.element, ": times_usual; add them" in warning.message) == ("score_transaction", True)


def test_a_handler_may_not_deploy(sqlite):
    with pytest.raises(Forbidden):
        deploy(example(), person("ann"))


def test_a_zip_as_a_desktop_makes_it_is_the_same_solution(sqlite):
    files = {f"fraud/{name}": content for name, content in example().files.items()}
    litter = {"__MACOSX/fraud/._card_fraud.bpmn": b"\0", "fraud/.DS_Store": b"\0", "fraud/notes.txt": b"hello"}

    deployed = deploy(from_files({"fraud.zip": zipped(files | litter)}))

    assert (deployed.deployment.solution, len(deployed.new_versions), deployed.warnings) == ("fraud", 9, [])


@pytest.mark.parametrize(
    ("content", "kind", "reason"),
    [
        (b"not a zip", InvalidFiles, "cannot be read as a zip"),
        (zipped({"notes.txt": b""}), InvalidFiles, "neither an H2O MOJO nor"),
        (zipped({"../up.bpmn": b""}), InvalidFiles, "outside its folder"),
        (zipped({"big.bpmn": bytes(21 * 2**20)}), TooLarge, "CASEWRIGHT_LIMIT_UPLOAD_BYTES"),
    ],
    ids=["junk", "empty", "outside", "bomb"],
)
def test_a_wrong_zip_is_refused(content, kind, reason):
    with pytest.raises(kind, match=reason):
        from_files({"solution.zip": content})


def test_a_process_that_two_files_define_is_refused():
    diagram = process("p").end().xml()

    with pytest.raises(InvalidFiles, match=r"b.bpmn: p: this process is also defined in a.bpmn"):
        lint(from_files({"a.bpmn": diagram, "b.bpmn": diagram}))


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(Rejection, match="nothing to deploy"):
        lint(find_solution(str(tmp_path)))
