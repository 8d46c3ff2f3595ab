"""Compute the best policy, or a policy's worth, exactly."""

from argparse import ArgumentParser, Namespace

import mcpure as mc
from mcpure.cli import outputs, policies, sources

EXAMPLES = ("solve blackjack:sutton-barto", "solve blackjack --policy run.mcpure")
NOTES = (sources.HELP, policies.HELP)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="an environment that has a model")
    policies.add_arguments(parser, "judge this policy against the best")
    sources.add_arguments(parser)
    outputs.add_arguments(parser, save=False)


def run(options: Namespace) -> object:
    from mcpure.cli import summaries

    paths = outputs.checked(options)
    policies.check(options)
    task, gamma = sources.environment(options)
    gamma = gamma if options.gamma is None else options.gamma
    table, policy = mc.tabulate(task), None
    if options.policy is not None:
        policy = policies.named(options.policy, task, gamma, options.otherwise)
    best = mc.exact.solve(table, gamma)
    values = best if policy is None else mc.exact.evaluate(table, policy, gamma)
    if "csv" in paths:
        mc.to_csv(paths["csv"])(values)
    if "report" in paths:
        shown = best if policy is None else {"best": best, options.policy: values}
        mc.save_html(paths["report"])(mc.report(shown))
    return summaries.of_solution(table, best, values, policy, paths)
