from datetime import timedelta

import click

from orchestrator import solutions
from orchestrator.database import prepare
from orchestrator.examples import examples
from orchestrator.people.accounts import ensure_user, sign_in_path
from orchestrator.people.actors import Actor, Role
from webapp import server
from webapp.commands.serve import port_option
from workers import demo_traffic

HOST = "127.0.0.1"
LINK_VALID_FOR = timedelta(days=1)
USERS = {
    Actor("demo-admin", frozenset({Role.ADMIN})): "Sign in, and see everything",
    demo_traffic.HANDLERS[0]: "Or as a case handler",
    demo_traffic.HANDLERS[1]: "Or as a second one, to approve what the first proposes",
    demo_traffic.LEAD: "Or as their team lead",
    demo_traffic.CUSTOMER: "Or as a customer who applies for a loan",
    demo_traffic.CARPENTER: "Or as a carpenter who is asked about three months of low revenue",
    Actor("demo-designer", frozenset({Role.DESIGNER})): "Or as a process designer",
}


@click.command("demo")
@port_option
def command(port: int) -> None:
    """Serve the examples, with demo users and a stream of simulated transactions."""
    server.check_free(HOST, port)
    prepare()
    click.echo("Setting up the examples and a few weeks of simulated transactions...", err=True)
    for name in examples():
        # Only once, so that what a designer has uploaded since stays live.
        if not solutions.is_deployed(name):
            solutions.deploy(solutions.find_solution(name))
    lines = ["", "Casewright is running. Ctrl-C stops it."]
    for user, invitation in USERS.items():
        path = sign_in_path(ensure_user(user.name, user.roles, user.groups), LINK_VALID_FOR)
        lines += ["", f"{invitation}:", f"  {server.address(HOST, port)}{path}"]
    demo_traffic.seed()
    server.serve(HOST, port, "\n".join(lines), beside="workers.demo_traffic.stream")
