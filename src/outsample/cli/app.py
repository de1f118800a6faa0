"""The list of commands, and how their failures reach the user."""

import gc
import os
import sys
from collections.abc import Sequence

from outsample import __version__
from outsample.core.errors import InputError

COMMANDS = {
    "select": "Choose a model for a table and say how well it will do on new cases.",
    "predict": "Predict new rows with a saved run.",
    "evaluate": "Score a saved run on a labelled table.",
    "compare": "Compare models made elsewhere, from their predictions.",
    "report": "Write a saved run's HTML report.",
    "refit": "Fit a saved run's chosen model again.",
    "check": "Look for identifiers, copies, groups and leaks.",
    "criteria": "Compare models by Cp, GCV, AIC and BIC.",
    "subsets": "Find the best subset of columns of each size.",
    "bootstrap-error": "Estimate prediction error by the bootstrap, .632+ included.",
    "shuffle-test": "Test whether the models do better than on shuffled labels.",
    "learning-curve": "See whether more data would help.",
    "bias-variance": "Split the error into bias and variance.",
    "lesson": "Run a worked example.",
}
SUMMARY = "Which model should I use, and how well will it do on new cases?"


def overview() -> str:
    commands = "\n".join(f"  {name:<17}{summary}" for name, summary in COMMANDS.items())
    return (
        f"Usage: outsample COMMAND\n\n{SUMMARY}\n\n"
        "  outsample select data.csv --target outcome\n  outsample select --example mangoes\n\n"
        f"Commands\n{commands}\n\n`outsample COMMAND --help` lists a command's options. `--version` prints the version."
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with 2, and a gate that is not met with 1."""
    if arguments is None:  # the process is ours, and full collections would go through every import many times
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments in ([], ["--help"], ["-h"]):
        print(overview())  # the parser and its help renderer take several times as long to import as Python to start
        return
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except InputError as error:
        from outsample.render.text import printable

        print(f"outsample: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        sys.exit(141)


def _dispatch(arguments: list[str]) -> None:
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="outsample",
        help=SUMMARY,
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for name, summary in COMMANDS.items():
        app.command(f"outsample.cli.{name.replace('-', '_')}:run", name=name, help=summary)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise InputError(" ".join(str(error).split())) from None
    command(*bound.args, **bound.kwargs)
