"""The `evolver` command. `app.COMMANDS` lists what it can do."""

import gc


def main() -> None:
    # Imports make many objects and no garbage. Searching them as they load, and again at exit,
    # took a fifth of a short command's time.
    gc.set_threshold(20_000)
    from evolver.cli.app import run

    status = run()
    gc.freeze()
    raise SystemExit(status)
