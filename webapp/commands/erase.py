import click

from orchestrator.database import prepare
from orchestrator.people.actors import SYSTEM
from orchestrator.retention.erasure import erase, preview
from orchestrator.retention.subjects import Subject


@click.command("erase")
@click.argument("subject")
@click.option(
    "--named-by", "fields", multiple=True, metavar="NAME", help="A variable that says whom an instance is about."
)
@click.option("--everywhere", is_flag=True, help="Also where it may mean something else, as 1042 in a note.")
@click.option("--cancel-running", is_flag=True, help="Cancel the subject's running instances, which otherwise stop it.")
@click.option("--reason", default="", help="For the audit log.")
@click.option("--yes", is_flag=True, help="Erase. Without it, this only shows what would go.")
def command(
    subject: str, fields: tuple[str, ...], everywhere: bool, cancel_running: bool, reason: str, yes: bool
) -> None:
    """Remove one SUBJECT, such as a business key or a card, from all that is stored."""
    prepare()
    wanted = Subject(subject, frozenset(fields), everywhere)
    found = erase(wanted, SYSTEM, reason, cancel_running) if yes else preview(wanted, SYSTEM)
    sections = {
        "deleted" if yes else "to be deleted": found.deleted,
        "blotted out" if yes else "to be blotted out": found.blotted,
        "left for you to decide": found.left,
    }
    for title, counts in sections.items():
        click.echo(f"{title}: {', '.join(f'{name} {count:,}' for name, count in sorted(counts.items())) or 'nothing'}")
    if found.running:
        click.echo(f"{'cancelled' if yes else 'still running'}: instances {', '.join(map(str, found.running))}")
    if not (yes or found.is_empty):
        click.echo(f"Nothing was changed. To erase, add --yes{' --cancel-running' if found.running else ''}.", err=True)
