import click

from orchestrator.database import prepare
from webapp import server

port_option = click.option("--port", type=click.IntRange(1, 65535), default=server.PORT, show_default=True)


@click.command("serve")
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(host: str, port: int) -> None:
    """Serve the pages and APIs, with the scheduler and workers inside unless REDIS_URL is set."""
    server.check_free(host, port)
    prepare()
    server.serve(host, port, f"Casewright is at {server.address(host, port)}")
