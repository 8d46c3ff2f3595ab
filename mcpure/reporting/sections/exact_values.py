"""Exact values on the page: those of a given policy, or of an optimal one."""

from collections.abc import Iterator, Sequence

from mcpure.core.checks import counted
from mcpure.exact import Solution, Values
from mcpure.reporting import cards, charts, shared_blocks, words
from mcpure.reporting.blocks import Answer, Block, Findings, Highlight
from mcpure.reporting.entries import Entry
from mcpure.reporting.findings import states, strategy
from mcpure.reporting.sections import Kind, Options


def _answer(entry: Entry) -> Answer:
    solved, value = isinstance(entry.first, Solution), words.number(entry.view.exact_return)
    quantity = "Optimal return, exact" if solved else "Return of an episode, exact"
    figures = {} if solved else cards.against_the_optimum(entry)
    return cards.card(entry, quantity, value, figures, cards.refusals(entry))


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = shared_blocks.by_state(entries)
    if not shown:
        return
    solved = [entry for entry in shown if isinstance(entry.first, Solution)]
    first = (solved or shown)[0]
    view, (facts, facts_chart) = first.view, shared_blocks.facts(first, options)
    if solved and view.layout:
        caption = "Of equally good actions, it shows one."
        if view.table and (limit := view.table.time_limit):
            caption += f" These are the actions at the first of {counted(limit, 'step')}."
        policy = list(shared_blocks.policy(solved, "An optimal policy", caption))
        yield from [Highlight("The best that can be done", policy)] if policy else ()
    told = strategy.thresholds(view) if solved else strategy.in_words(view)
    found = shared_blocks.about(first, shown, [*told, *states.overview(view)])
    yield Findings([*found, *facts, *caveats])
    if view.layout is None:
        yield from shared_blocks.without_layout(shown)
    else:
        yield from strategy.threshold_table(solved) if solved else ()
        yield shared_blocks.figure("State values", "By dynamic programming.", charts.values(shown))
    yield from shared_blocks.key_states(shown, options.key_states)
    yield from facts_chart


KIND = Kind(Values, "Exact values", _answer, _blocks)
