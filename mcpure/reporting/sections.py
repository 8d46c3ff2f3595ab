"""The evidence: one section for the results of each kind on each environment."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcpure.reporting import charts, exhibits, findings, strategy, words
from mcpure.reporting.blocks import Block, Finding, Findings, Section
from mcpure.reporting.deciding import RunSheet, SolutionSheet
from mcpure.reporting.entries import Entry
from mcpure.reporting.exhibits import Options, about, figure

_MOST_TOLD = 6
"""The results in a section that get findings of their own."""


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    return [
        entry
        for at, entry in enumerate(entries)
        if not any(findings.are_identical(earlier, entry) for earlier in entries[:at])
    ]


def _estimation(entries: Sequence[Entry]) -> Iterator[Block]:
    """How the estimates of the episode's return came on."""
    repeated = any(entry.repeated for entry in entries)
    judged = [entry for entry in entries if entry.sheet.truth is not None]
    if repeated and judged:
        caption = "The squared distance of the estimated return from the exact one, over the runs."
        yield figure("Error against episodes", caption, charts.error_curve(judged), True)
    lines = {(e.label if e.repeated else e.first.convergence()): e for e in reversed(entries)}
    if different := [e for e in entries if e in lines.values() and e.first.episodes]:
        caption = "The return as episodes came in." + " Each line is one run." * repeated
        caption += " Results that agree share a line." * (len(lines) < len(entries))
        yield figure("Convergence", caption, charts.convergence(different), repeated)
    if len({words.number(e.sheet.exact_return) + e.sheet.policy_name for e in entries}) > 1:
        yield figure("Returns side by side", "One line for each result.", charts.returns(entries))


def _prediction(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    # One seed's states say little about many seeds, so they appear only on request.
    shown, caveats = exhibits.by_state(entries, repeated=options.key_states is not None)
    distinct = _distinct(shown)
    told = [entry for entry in entries if entry in distinct or entry not in shown][:_MOST_TOLD]
    found = [each for entry in told for each in about(entry, told, findings.accuracy(entry))]
    found[:0] = findings.errors_compared(entries)
    if not shown:
        yield from (Findings(found), *_estimation(entries))
        return
    repeated = any(entry.repeated for entry in entries)
    pair = len(entries) == len(shown) == 2 and not repeated
    found += findings.difference(*shown) if pair else ()
    fullest = max(distinct, key=lambda entry: entry.first.episodes)
    sheet, (facts, facts_chart) = fullest.sheet, exhibits.new_facts(fullest, options)
    told_of_it = (
        *findings.extremes(sheet),
        *strategy.panel_effects(sheet),
        *findings.coverage(sheet),
    )
    yield Findings([*found, *about(fullest, distinct, told_of_it), *facts, *caveats])
    drawn = sheet.layout is not None
    returns_first = repeated or not drawn or len(entries) > 2
    yield from _estimation(entries) if returns_first else ()
    if drawn:
        caption = (
            "The estimated return from each state. Point at a cell for its interval and count."
        )
        yield figure("State values", caption, charts.values(shown))
        yield from exhibits.paths(shown)
    yield from exhibits.key_states(shown, distinct, options)
    yield from () if returns_first else _estimation(entries)
    if pair and len(distinct) == 2 and sheet.known > 2:
        caption = "Each dot is a state. Where the two agree, it lies on the diagonal."
        yield figure("One against the other", caption, charts.agreement(shown))
    yield from facts_chart
    if not drawn:
        yield from exhibits.without_layout(distinct)
        return
    same = " Results that agree in every state are drawn once." * (len(distinct) < len(shown))
    if judged := [entry for entry in distinct if entry.sheet.truth is not None]:
        caption = f"About one interval in twenty should miss.{same}"
        yield figure("Error against the exact values", caption, charts.errors(judged))
    yield figure("Visits", f"The returns behind each estimate.{same}", charts.visits(distinct))


def _regret(entries: Sequence[Entry]) -> Iterator[Block]:
    if solved := [e for e in entries if e.sheet.solution is not None and e.first.episodes]:
        caption = "How much less than the optimum it earns, with no exploration."
        caption += " Runs are averaged." * any(e.repeated for e in solved)
        chart: Any = charts.regret_curve(solved)
        if chart.data["values"]:  # Else no checkpoint's policy ends, which the answer says.
            yield figure("Regret of the greedy policy", caption, chart, len(solved) > 1)


def _learning(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    played = [entry for entry in entries if entry.first.history.totals[:, 1:].any()]
    if not played:
        return
    caption = "What the learner earned as it played, exploration included."
    if any(getattr(entry.sheet, "chooses_starts", False) for entry in played):
        caption = "As played. Exploring starts begin anywhere, unlike the optimum."
    curve = figure("Learning curve", caption, charts.learning_curve(played, window=options.window))
    regret = list(_regret(entries))
    yield from [*regret, curve] if len(entries) > 1 else [curve, *regret]
    title = "Wins, draws and losses" if played[0].sheet.contest else "Distribution of returns"
    yield figure(title, "Late in the run, exploration included.", charts.outcomes(played))


def _policy(shown: Sequence[Entry], title: str, caption: str) -> Iterator[Block]:
    yield from exhibits.paths(shown)
    if not shown[0].sheet.cells.shared:
        yield figure(title, caption, charts.policy(shown))
        yield from strategy.threshold_table(shown)


def _learned(shown: Sequence[Entry]) -> Iterator[Block]:
    if not shown[0].sheet.cells.shared:
        yield figure(
            "The gap between the actions", "Pale cells are close calls.", charts.gaps(shown)
        )
    yield figure(
        "Learned values", "The greedy action’s Q, learned while exploring.", charts.values(shown)
    )
    yield figure("Visits", "Where the learner spent its episodes.", charts.visits(shown))


def _control(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = exhibits.by_state(entries)
    found: list[Finding] = list(findings.ranking(entries))
    for entry in entries[:_MOST_TOLD]:
        found += about(entry, entries, findings.optimality(entry))
    sheet = entries[0].sheet
    assert isinstance(sheet, RunSheet)
    alone = len(entries) == len(shown) == 1 and not entries[0].repeated
    facts, facts_chart = exhibits.new_facts(entries[0], options) if alone else ([], [])
    if alone:
        found += [*findings.costliest(sheet), *findings.exploration(entries[0])]
        found += [*strategy.thresholds(sheet), *strategy.panel_effects(sheet), *facts]
    if shown:
        found += about(shown[0], shown, findings.coverage(shown[0].sheet))
    yield Findings([*found, *caveats])
    policy, states = [], []
    if shown and sheet.layout is None:
        states = list(exhibits.without_layout(shown))
    elif shown:
        policy = list(_policy(shown, "The learned policy", "The greedy action in each state."))
        states = list(_learned(shown)) if len(shown) <= 2 else []
    if exhibits.is_map(sheet):  # Maps are small, and read best together.
        policy, states = [*policy, *states], []
    yield from policy if alone else ()
    yield from _learning(entries, options)
    if alone and sheet.mistakes:
        caption = "The loss in a state, times how often it comes up. All of them make the regret."
        yield figure("What the mistakes cost", caption, charts.mistakes(shown))
    yield from states if alone else [*policy, *states]
    if shown and options.key_states is not None:
        yield from exhibits.key_states(shown, shown, options)
    yield from facts_chart


def _exact(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = exhibits.by_state(entries)
    if not shown:
        return
    solved = [entry for entry in shown if isinstance(entry.sheet, SolutionSheet)]
    first = (solved or shown)[0]
    sheet, (facts, facts_chart) = first.sheet, exhibits.new_facts(first, options)
    found = list(strategy.thresholds(sheet)) if isinstance(sheet, SolutionSheet) else []
    found += [*findings.extremes(sheet), *strategy.panel_effects(sheet), *findings.coverage(sheet)]
    yield Findings([*about(first, shown, found), *facts, *caveats])
    if sheet.layout is None:
        yield from exhibits.without_layout(shown)
    else:
        if solved:
            caption = "Of equally good actions, it shows one."
            if sheet.table is not None and sheet.table.time_limit:
                caption += " All the time is still to go."
            yield from _policy(solved, "An optimal policy", caption)
        yield figure("State values", "By dynamic programming.", charts.values(shown))
    if options.key_states is not None:
        yield from exhibits.key_states(shown, shown, options)
    yield from facts_chart


_KINDS = {"Prediction": _prediction, "Control": _control, "Exact values": _exact}


def section(kind: str, entries: Sequence[Entry], options: Options) -> Section:
    """All the results of one kind on one environment."""
    blocks = [b for b in _KINDS[kind](entries, options) if b != Findings(())]
    return Section(kind, entries[0].sheet.environment, blocks)


def side_by_side(groups: Sequence[tuple[str, Sequence[Entry]]], estimates: list[Entry]) -> Section:
    """What can be compared across environments, and bare estimates."""

    def spread(kind: str) -> list[Entry]:
        alike = [entries for each, entries in groups if each == kind]
        return [entry for entries in alike for entry in entries] if len(alike) > 1 else []

    blocks = list(_regret(spread("Control")))
    if predictions := spread("Prediction"):
        blocks.append(figure("Returns", "Across environments.", charts.returns(predictions)))
    if len(estimates) > 1:
        blocks.append(figure("Estimates", "", charts.returns(estimates)))
    return Section("Side by side", "", blocks)
