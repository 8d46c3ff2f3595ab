"""A run on the page: what its greedy policy is and earns, and how it was learned."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcpure.core.checks import counted
from mcpure.reporting import cards, charts, shared_blocks, words
from mcpure.reporting.blocks import Answer, Block, Findings, Highlight, Text
from mcpure.reporting.entries import Entry, across
from mcpure.reporting.findings import learning, states, strategy
from mcpure.reporting.sections import Kind, Options
from mcpure.reporting.shared_blocks import MOST_SHOWN, about, figure
from mcpure.results.run import Run

_UNDISCOUNTED = {
    "score": "The plain sum of the rewards, where the return is discounted.",
    "length": "The number of steps.",
}


def _exact_figures(entry: Entry) -> tuple[str, str, cards.Figures]:
    figures = cards.against_the_optimum(entry)
    if entry.repeated and figures:
        del figures["Regret"]
        regret = across(each.regret for each in entry.views)
        figures["Mean regret"] = words.number(regret.mean, 3)
        if regret.stderr > 0:
            low, high = regret.interval()
            figures["95% interval of the regret"] = words.between(max(low, 0), high, regret.stderr)
    worth = across(each.exact_return for each in entry.views)
    return "exact mean" if entry.repeated else "exact", words.number(worth.mean), figures


def _greedy_figures(entry: Entry) -> tuple[str, str, cards.Figures]:
    """How the greedy policy's return is known, the return, and the figures to judge it by."""
    view = entry.view
    if all(each.truth for each in entry.views):
        return _exact_figures(entry)
    if (fresh := entry.fresh_return) is not None:
        figures = {"95% interval": words.interval(fresh)}
        if view.gamma < 1:
            score = entry.pooled([run.evaluation.score for run in entry.results])
            figures["Score, with no discount"] = words.measured(score.mean, score.stderr)
        episodes = words.episodes(run.evaluation.episodes for run in entry.results)
        return f"from {episodes} played afresh", words.measured(fresh.mean, fresh.stderr), figures
    figures = {"Optimum": words.number(view.optimum)} if view.solution else {}
    if any(each.endless for each in entry.views):
        return "which may never end an episode", "None", figures
    return "not known", words.ABSENT, figures


def _notes(entry: Entry) -> Iterator[str]:
    view, endless = entry.view, sum(each.endless for each in entry.views)
    if entry.repeated and endless:
        yield f"The greedy policy of {counted(endless, 'run')} may never end."
    else:
        yield from cards.refusals(entry)
    if view.table is None and view.result.evaluation is None:
        yield "To learn what the greedy policy earns, play it afresh with mc.play."
    if view.truth and not entry.repeated and (unseen := len(view.index.states) - view.known):
        yield f"The policy is taken to act at random in {counted(unseen, 'unvisited state')}."


def _answer(entry: Entry) -> Answer:
    how, value, figures = _greedy_figures(entry)
    played = entry.pooled([each.exploring_return for each in entry.views])
    if played.count:
        figures[entry.view.played_return.capitalize()] = words.measured(played.mean, played.stderr)
        figures["its 95% interval"] = words.interval(played)
    quantity = "Discounted return" if entry.view.gamma < 1 else "Return"
    return cards.card(
        entry, f"{quantity} of the greedy policy, {how}", value, figures, [*_notes(entry)]
    )


def _regret(entries: Sequence[Entry]) -> Iterator[Block]:
    if solved := [e for e in entries if e.view.solution is not None and e.first.episodes]:
        caption = "How much less than the optimum it earns, with no exploration."
        caption += " Runs are averaged." if any(e.repeated for e in solved) else ""
        chart: Any = charts.regret_curve(solved)
        if chart.data["values"]:  # Else no checkpoint's policy ends, which the answer says.
            yield figure("Regret of the greedy policy", caption, chart, len(solved) > 1)


def _learning(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    played = [entry for entry in entries if entry.first.history.totals[:, 1:].any()]
    if not played:
        return
    caption = "What the learner earned as it played, exploration included."
    if any(entry.view.chose_starts for entry in played):
        caption = "As played, exploration and chosen starts included: not the policy’s worth."
    curve = figure("Learning curve", caption, charts.learning_curve(played, window=options.window))
    yield from [*_regret(entries), curve] if len(entries) > 1 else [curve, *_regret(entries)]
    if all(entry.view.late_means for entry in played):
        for of, caption in _UNDISCOUNTED.items():
            chart = charts.learning_curve(played, window=options.window, of=of)
            yield figure(f"{of.capitalize()} of an episode", caption, chart)
    title = "Wins, draws and losses" if played[0].view.contest else "Distribution of returns"
    yield figure(title, "Late in the run, exploration included.", charts.outcomes(played))


def _learned(shown: Sequence[Entry]) -> Iterator[Block]:
    if not shown[0].view.cells.shared:
        caption = "Pale cells are close calls."
        yield figure("The gap between the actions", caption, charts.gaps(shown))
    caption = "The greedy action’s Q, learned while exploring."
    yield figure("Learned values", caption, charts.values(shown))
    yield figure("Visits", "Where the learner spent its episodes.", charts.visits(shown))


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = shared_blocks.by_state(entries)
    first, view, found = entries[0], entries[0].view, list(learning.ranking(entries))
    for entry in entries[:MOST_SHOWN]:
        found += about(entry, entries, learning.optimality(entry))
    found += learning.advice(entries)
    alone = len(entries) == len(shown) == 1 and not first.repeated
    facts, facts_chart = shared_blocks.facts(first, options) if alone else ([], [])
    if alone:
        found += [*learning.costliest(view), *learning.exploration(view)]
        found += [*strategy.thresholds(view), *strategy.panel_effects(view), *facts]
    if shown:
        found += about(shown[0], shown, states.coverage(shown[0].view))
    caption = "The greedy action in each state: the one that the learner rates best."
    policy = list(shared_blocks.policy(shown, "The learned policy", caption)) if shown else []
    if alone:
        yield Highlight("What was learned", [Text(learning.summary(view)), *policy])
    yield Findings([*found, *caveats])
    yield from _learning(entries, options)
    if alone and view.mistakes:
        caption = "The loss in a state, times how often it comes up. All of them make the regret."
        yield figure("What the mistakes cost", caption, charts.mistakes(shown))
    if shown and shown[0].view.layout is None:
        yield from shared_blocks.without_layout(shown)
    elif shown:
        yield from () if alone else policy
        yield from strategy.threshold_table(shown)
        yield from _learned(shown) if len(shown) <= 2 else ()
    yield from shared_blocks.key_states(shown, options.key_states) if shown else ()
    yield from facts_chart


KIND = Kind(Run, "Control", _answer, _blocks, _regret, learning.best)
