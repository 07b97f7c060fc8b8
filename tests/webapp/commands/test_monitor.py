"""Rules through real processes."""

from orchestrator.monitors.models import Monitor
from orchestrator.processes.models import Instance
from tests.support.servers import wait_until

DEPOSITS = "id,time,account,amount,customer_threshold\n" + "".join(
    f"{id},{year}-03-01 1{id}:00,A1,500,100\n" for id, year in enumerate([2020, 2020, 2020, 2199])
)


def test_ingest_waits_for_the_case_and_names_a_date_in_the_far_future(casewright, sqlite, tmp_path):
    (tmp_path / "in.csv").write_text(DEPOSITS)
    casewright("deploy", "suspicious_account")

    done = casewright("ingest", tmp_path / "in.csv", "--type", "CashDeposit", "--wait", check=False)

    assert "instances: 1\n  1 waiting" in done.stdout
    assert "1 x SuspiciousAccount" in done.stdout
    assert "line 5" in done.stderr
    assert "would move the rules' clock" in done.stderr
    assert (Instance.objects.count(), Monitor.objects.get().holder) == (1, "")


def test_the_monitor_follows_the_log_and_lets_go_when_it_is_told_to_stop(casewright, sqlite, tmp_path):
    (tmp_path / "in.csv").write_text(DEPOSITS)
    casewright("deploy", "suspicious_account")

    with casewright.started("monitor") as monitor:
        casewright("ingest", tmp_path / "in.csv", "--type", "CashDeposit", check=False)
        wait_until(Instance.objects.exists, "the case")
        assert Monitor.objects.get().holder
        monitor.terminate()
        assert (monitor.wait(30), Monitor.objects.get().holder) == (0, "")


def test_files_that_are_loaded_together_make_no_false_absence(casewright, sqlite, tmp_path):
    deposits, transfers = tmp_path / "deposits.csv", tmp_path / "transfers.csv"
    rows = "".join(f"CashDeposit,2020-03-{day},A1,5,100\n" for day in ("01", "30"))
    deposits.write_text(f"type,time,account,amount,customer_threshold\n{rows}")
    transfers.write_text("type,time,account,amount\nTransferAbroad,2020-03-15,A1,5\nTransferAbroad,2020-03-16,A1,x\n")
    casewright("deploy", "suspicious_account")

    done = casewright("ingest", deposits, transfers, "--wait", check=False)

    assert "rows: 4, logged: 3, already there: 0, refused: 1" in done.stdout
    assert "transfers.csv: line 3" in done.stderr
    assert (Monitor.objects.get().position, Instance.objects.count()) == (3, 0)
