"""Write one page about several results."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import mcpure as mc
from mcpure.cli import logs, outputs, sources
from mcpure.cli.options import given, refuse

EXAMPLES = ("report run.mcpure values.mcpure --output study.html", "report racetrack:chicane")
NOTES = (sources.HELP,)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    kinds = "a stored result, a log to fold, or an environment to solve"
    add("sources", nargs="+", metavar="SOURCE", help=kinds)
    add("-o", "--output", metavar="FILE", help="default: reports/NAME.html, after the first source")
    add("--title", help="the page's heading")
    sources.add_arguments(parser)
    logs.add_arguments(parser)


def _result(source: str, options: Namespace) -> Any:
    """A log's first-visit values, a stored result, or an environment's exact solution."""
    if sources.is_log(source):
        return mc.first_visit(**given(options, "gamma"))(logs.read(source, options))
    if sources.is_file(source):
        return mc.load(source)
    return mc.exact.solve(sources.named(source, options), **given(options, "gamma"))


def run(options: Namespace) -> object:
    from mcpure.cli import summaries

    words = options.sources
    if options.output is None:
        name = Path(words[0].replace(".py:", ":").replace(":", "-")).stem
        options.output = str(Path("reports", f"{name}.html"))
    paths = outputs.checked(options)
    if not any(map(sources.is_log, words)):
        refuse(options, logs.OPTIONS, "without a log")
        if all(map(sources.is_file, words)):
            refuse(options, ["gamma"], "to stored results, which have their own")
    sources.refuse_unused(options, words)
    results = [_result(source, options) for source in words]
    mc.save_html(options.output)(mc.report(*results, **given(options, "title")))
    return summaries.of_results([], paths)
