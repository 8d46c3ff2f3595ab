"""One module for each command, and the parser made of them.

A command's docstring is its line of help. It has `EXAMPLES`, the `NOTES` that end its help,
`add_arguments(parser)` and `run(options)`. So that help is instant, it imports at its top only the
standard library, the lazy `mcpure` and the modules that hold shared options.
"""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from mcpure import __version__
from mcpure.cli.commands import blackjack, casino, control, predict, report, solve

COMMANDS = {
    "blackjack": blackjack,
    "casino": casino,
    "predict": predict,
    "control": control,
    "solve": solve,
    "report": report,
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mcpure: error: {' '.join(message.split())} (see {self.prog} --help)\n")


def _examples(lines: Iterable[str]) -> str:
    return "\n".join(["examples:", *(f"  mcpure {line}" for line in lines)])


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="mcpure",
        description="Monte Carlo prediction and control, beside exact values.",
        epilog=_examples(module.EXAMPLES[0] for module in COMMANDS.values()),
    )
    top.add_argument("--version", action="version", version=f"mcpure {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        epilog = "\n".join([*module.NOTES, _examples(module.EXAMPLES)])
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, epilog=epilog
        )
        module.add_arguments(command)
        add = command.add_argument
        add("--json", action="store_true", help="print JSON in place of the summary")
        add("--traceback", action="store_true", help="show an error's traceback")
        command.set_defaults(run=module.run)
    return top
