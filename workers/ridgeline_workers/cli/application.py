"""What Ridgeline's commands share: exit statuses, and how errors end a run."""

import atexit
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import wraps

import typer

from ridgeline.errors import RidgelineError
from ridgeline_workers.cli.output import note

SOME_REJECTED = 1
COULD_NOT_RUN = 2


def application(description: str, *commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        app.command()(_failing_on_a_closed_pipe(command))
    return app


def _failing_on_a_closed_pipe(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command exit with COULD_NOT_RUN if its output is closed. Typer's 1 would mean that the work was done."""

    @wraps(command)
    def guarded(**arguments: object) -> None:
        try:
            try:
                command(**arguments)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            for stream in (sys.stdout, sys.stderr):  # Python flushes them again as it ends.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise typer.Exit(COULD_NOT_RUN) from None

    return guarded


def run(app: typer.Typer) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Ridgeline scales by processes, and idle threads spin.
    atexit.register(gc.freeze)  # Python's last search for garbage would take a sixth of a short command's time.
    os.umask(0o077)  # Pictures, exports and logs hold prints and ids.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as Ctrl-C does
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (RidgelineError, OSError) as error:
        note(f"error: {error}")
        sys.exit(COULD_NOT_RUN)
    except Exception:  # Python's own status for a crash would read as "done, with some input rejected".
        traceback.print_exc()
        sys.exit(COULD_NOT_RUN)


def finish(rejected: object) -> None:
    if rejected:
        raise typer.Exit(SOME_REJECTED)
