"""The `fleetup` command. Each subcommand is imported only when it runs."""

from cyclopts import App

app = App(name="fleetup", help="Check, rehearse and wait for GKE fleets.")
app.command(
    "fleetup.cli.sandbox:app", name="sandbox", help="Run a stack against local clusters and a simulated Google."
)


def main() -> None:
    app()
