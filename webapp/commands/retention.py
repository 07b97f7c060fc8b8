import click

from bpmn.errors import Conflict
from orchestrator.database import prepare
from orchestrator.people.actors import SYSTEM
from orchestrator.reports.following import catch_up
from orchestrator.retention import policies
from orchestrator.retention.expiring import expire
from orchestrator.retention.models import Policy
from webapp.commands.columns import print_columns


@click.command("retention")
@click.option("--process", metavar="KEY", help="Set how long its ended instances are kept.")
@click.option("--event", metavar="TYPE", help="Set how long events of this type are kept.")
@click.option("--days", type=click.IntRange(1, policies.DAYS_MAX))
@click.option("--for-ever", is_flag=True, help="Take the period away.")
@click.option("--shorten-windows", is_flag=True, help="Delete events even if a window reads them.")
@click.option("--now", is_flag=True, help="Delete what is due here, instead of leaving it to the scheduler.")
def command(
    process: str | None, event: str | None, days: int | None, for_ever: bool, shorten_windows: bool, now: bool
) -> None:
    """List the retention periods, or set one. Nothing is deleted unless it has a period."""
    if [bool(process) + bool(event), bool(days) + for_ever] not in ([0, 0], [1, 1]):
        raise click.UsageError("give one of --process and --event, with one of --days and --for-ever")
    prepare()
    if key := process or event:
        try:
            policies.set_period(Policy.Of.PROCESS if process else Policy.Of.EVENT, key, days, SYSTEM, shorten_windows)
        except policies.WindowsNeedMore as refusal:
            raise Conflict(f"{refusal}; choose a longer period, or add --shorten-windows") from None
    if now:
        catch_up()
        policies.make_all_due()
        while expire():
            pass
    print_columns(("OF", "KEY", "DAYS", "DELETED", "NOTE"), [row_of(each) for each in policies.standings()])


def row_of(standing: policies.Standing) -> tuple[str, ...]:
    if standing.policy is None:
        return standing.of, standing.key, "for ever", "0", ""
    note = f"kept longer, for the window {standing.obstacles[0]}" if standing.obstacles else ""
    return standing.of, standing.key, str(standing.policy.days), f"{standing.policy.deleted:,}", note
