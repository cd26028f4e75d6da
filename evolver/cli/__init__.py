"""The `evolver` command. `app.COMMANDS` lists what it can do."""


def main() -> None:
    from evolver.cli.app import run

    raise SystemExit(run())
