"""Run both Blackjack exercises, and write their page."""

from argparse import ArgumentParser, Namespace

import mcpure as mc
from mcpure.cli import outputs
from mcpure.cli.options import whole

EXAMPLES = ("blackjack", "blackjack --episodes 1e8 --report big.html")
NOTES = ()


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--episodes", type=whole, default=500_000, metavar="N", help="each (default: 500_000)")
    add("--seed", type=whole, metavar="N", help="default: 0 for prediction and 17 for control")
    add("--report", default="reports/blackjack.html", metavar="FILE", help="default: %(default)s")
    add("--save", metavar="FILE", help="store the three results")


def run(options: Namespace) -> object:
    from toolz import pipe

    from mcpure.cli import summaries
    from mcpure.envs.blackjack import GYMNASIUM, SIMPLE, Blackjack, stick_at

    paths, episodes = outputs.checked(options), options.episodes
    seeds = (0, 17) if options.seed is None else (options.seed, options.seed)
    hands = pipe(Blackjack(GYMNASIUM), mc.play(stick_at(20), episodes=episodes, seed=seeds[0]))
    first, every = pipe(hands, mc.first_visit()), pipe(hands, mc.every_visit())
    learning = mc.control(mc.EpsilonGreedy(0.1), episodes=episodes, seed=seeds[1])
    learned = pipe(Blackjack(SIMPLE), learning)
    if "save" in paths:
        pipe((first, every, learned), mc.save(paths["save"]))
    pipe(mc.report(first, every, learned, title="Blackjack"), mc.save_html(paths["report"]))
    return summaries.of_results([[first, every], [learned]], paths)
