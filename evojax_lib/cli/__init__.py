"""The `evojax-lib` command."""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from evojax_lib import __version__
from evojax_lib.cli import listing, report, run, sources
from evojax_lib.core.checks import suggestion

__all__ = ["main"]

# Each module has a one-line docstring, `add_arguments(parser)` and `execute(arguments, files)`.
_COMMANDS = {"list": listing, "run": run, "report": report}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"evojax-lib: error: {message} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. The exit status is 0, 1 for an error, 2 for bad usage, or 130 for Ctrl-C."""
    try:
        arguments = _parse(sys.argv[1:] if argv is None else list(argv))
    except SystemExit as done:
        return int(done.code or 0)
    with contextlib.closing(sources.Files()) as files:
        try:
            _COMMANDS[arguments.command].execute(arguments, files)
        except KeyboardInterrupt:
            print("evojax-lib: interrupted", file=sys.stderr)
            return 130
        except (Exception, SystemExit) as error:
            if arguments.traceback:
                raise
            print(f"evojax-lib: error: {files.explain(error)}", file=sys.stderr)
            return 1
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="evojax-lib", description="Fast evolutionary optimisation in JAX.")
    parser.add_argument("--version", action="version", version=f"evojax-lib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show an error's traceback")
    arguments, unknown = parser.parse_known_args(_joined(argv))
    if unknown:
        command = commands.choices[arguments.command]
        options = [word.strip("[]") for word in command.format_usage().split() if "--" in word]
        command.error(f"Unknown argument {unknown[0]!r}.{suggestion(unknown[0], options)}")
    return arguments


def _joined(argv: list[str]) -> list[str]:
    """Attach a value such as -1e-3 to `--target`: argparse would take it for an option."""
    words: list[str] = []
    for word in argv:
        words.append(f"{words.pop()}={word}" if words[-1:] == ["--target"] else word)
    return words
