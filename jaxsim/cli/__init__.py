"""The `jaxsim` command. Commands import the package only once they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import jaxsim
from jaxsim.cli.commands.explore import explore
from jaxsim.cli.commands.export import export
from jaxsim.cli.commands.fit import fit
from jaxsim.cli.commands.plot import plot
from jaxsim.cli.commands.replay import replay
from jaxsim.cli.commands.reproduce import reproduce
from jaxsim.cli.commands.sensitivity import sensitivity
from jaxsim.cli.commands.status import status
from jaxsim.cli.commands.sweep import sweep
from jaxsim.cli.fields_help import WithFields
from jaxsim.errors import InputError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (sweep, status, export, replay, plot, explore, sensitivity, fit, reproduce):
    app.command(cls=WithFields if "settings" in _command.__annotations__ else None)(_command)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Fast sweeps of two models of human cooperation: a public goods game and a dictator game."""
    if version or context.invoked_subcommand is None:
        print(jaxsim.__version__ if version else context.get_help())
        raise typer.Exit


def launch() -> NoReturn:
    """`main` as a process of its own. Searching JAX's many objects for cycles only slows it."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if sys.argv[1:] and not {"--help", "--version"} & set(sys.argv):
        from jaxsim.engine.cache import keep_compiled_programs
        from jaxsim.memory import share_the_card

        share_the_card()
        keep_compiled_programs()
    try:
        main()
    except SystemExit as ending:
        if ending.code == 130:  # after Ctrl-C, Python would wait for a thread that is still compiling
            sys.stdout.flush()
            os._exit(130)
        raise


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=sys.stderr)
        try:
            sys.exit(app(arguments, prog_name="jaxsim", standalone_mode=False) or 0)
        except typer.TyperException as error:
            _fail(error.format_message(), 2)
        except InputError as error:
            _fail(error, 2)
        except (OSError, MemoryError) as error:
            _fail(error, 1)


def _fail(cause: object, status: int) -> NoReturn:
    print("error:", *str(cause).split(), file=sys.stderr)
    sys.exit(status)
