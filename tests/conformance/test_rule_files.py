"""The rule files that the language was designed on."""

from tests.support.programs import shared


def test_all_five_deploy_side_by_side_and_run(rig):
    files = sorted(shared("rules").glob("*.rules.yaml"))
    for file in files:
        rig.deploy(file)
    names = {"first_name": "Kari", "last_name": "Berg", "dob": "1990-05-17"}
    rig.log("Registration", id="1", customer="K1", address={"city": "Oslo"}, **names)
    rig.log("Purchase", id="2", customer="K1", items=[{"amount": 5}], location=[59.92, 10.76])
    rig.log("TransferAbroad", id="3", account="A1", amount=5)
    rig.advance(days=21)

    assert len(files) == 5
    assert [event["message"] for event in rig.events("CustomerNotification")] == ["Enjoying local shopping?"]
    assert [event["reason"] for event in rig.events("SuspiciousAccount")] == ["LackOfAccountActivity"]
