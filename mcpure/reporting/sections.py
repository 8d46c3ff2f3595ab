"""The evidence: one section for the results of each kind on each environment."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import altair as alt
import numpy as np
from attrs import evolve, field, frozen

from mcpure.exact import Solution
from mcpure.reporting import charts, findings, strategy, words
from mcpure.reporting.blocks import Block, Figure, Finding, Findings, Listing, Section
from mcpure.reporting.cells import cells_of
from mcpure.reporting.details import TITLES, details
from mcpure.reporting.entries import Entry
from mcpure.reporting.selection import chosen_states
from mcpure.reporting.sheet import RunSheet, Sheet

_MOST_GRIDS = 4
"""The results in a section that are shown state by state."""


@frozen
class Options:
    key_states: Sequence[Hashable] | None
    window: int | None
    told: set[Hashable] = field(factory=set)
    """The facts that an earlier section has given."""


def figure(title: str, caption: str, chart: Any, wide: bool = False) -> Figure:
    # The rows are plain already, so they skip Altair's walk over them. As a part of something
    # larger, the chart also skips whatever theme the user has switched on.
    rows, chart.data = chart.data, alt.Undefined
    spec = chart.to_dict(validate=False, context={"top_level": False, "data": None})
    spec["data"] = rows
    text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return Figure(title, caption, text, wide or isinstance(chart, alt.FacetChart))


def _of(entry: Entry, among: Sequence[Entry], found: Iterable[Finding]) -> Iterator[Finding]:
    """Findings that say which result they are about, if there is any doubt."""
    for each in found:
        yield evolve(each, lead=f"{each.lead}: {entry.label}") if len(among) > 1 else each


def _by_state(entries: Sequence[Entry]) -> tuple[list[Entry], list[Finding]]:
    """The results to show state by state, and a word on the others."""
    able = [entry for entry in entries if entry.sheet.known]
    shown, sentences = able[:_MOST_GRIDS], []
    if len(shown) < len(able):
        sentences.append(f"show the first {len(shown)} of {len(able)} results")
    if any(entry.repeated for entry in shown):
        sentences.append("show the first seed of a repeated result")
    text = f"Charts and tables by state {words.listed(sentences)}." if sentences else ""
    return shown, [Finding("Which results are drawn", text)] * bool(text)


def _states_table(title: str, caption: str, entries: Sequence[Entry], states: Any) -> Listing:
    rows = []
    for entry in entries:
        sheet = entry.sheet
        found = [(at, sheet.index.state_number(state)) for at, state in enumerate(states)]
        numbers = np.array([number for _, number in found if number is not None], np.int64)
        known = iter(details(sheet, numbers))
        for at, number in found:
            row = {"state": sheet.name(states[at]), "count": "0"} if number is None else next(known)
            rows.append((at, row | {"result": entry.sheet_label}))
    titles = {"state": "State", **({"result": "Result"} if len(entries) > 1 else {}), **TITLES}
    keys = [key for key in titles if any(key in row for _, row in rows)]
    return Listing(
        title,
        caption,
        [titles[key] for key in keys],
        [
            [row.get(key, words.ABSENT) for key in keys]
            for _, row in sorted(rows, key=lambda r: r[0])
        ],
        names=len({"state", "result", "action", "best"} & set(keys)),
        wide=len(keys) > 5,
    )


def _without_layout(shown: Sequence[Entry]) -> Iterator[Block]:
    sheet = max((entry.sheet for entry in shown), key=lambda sheet: sheet.known)
    if sheet.known > 1:
        yield figure("States by value", "From the highest value down.", charts.ranked(shown), True)
    states = [sheet.index.states[number] for number in findings.shown_states(sheet)]
    order = "best" if sheet.visits is None else "most visited"
    cut = f"The {len(states)} {order} of {sheet.known:,} states."
    caption = cut if len(states) < sheet.known else f"The {order} first." * (sheet.known > 1)
    yield _states_table("The states", caption, shown, states)


def _key_states(
    shown: Sequence[Entry], tabled: Sequence[Entry], options: Options
) -> Iterator[Block]:
    chosen = options.key_states
    if chosen is None:
        states = chosen_states(shown, None) if shown[0].sheet.layout else []
    else:
        sheet = shown[0].sheet
        states = [s for s in chosen if not sheet.table or sheet.index.state_number(s) is not None]
    if states:
        yield figure("Key states", "A closer look at a few states.", charts.key_states(shown, states))
        yield _states_table("Key states in figures", "The same, as a table.", tabled, states)


def _new_facts(sheet: Sheet, options: Options) -> tuple[list[Finding], bool]:
    layout = sheet.layout
    if layout is None or not layout.facts:
        return [], False
    key = tuple((f.event, *(round(p, 12) for p in f.probabilities)) for f in layout.facts)
    if key in options.told:
        return [], False
    options.told.add(key)
    return list(strategy.facts(layout)), True


def _facts_figure(entry: Entry) -> Figure:
    assert entry.sheet.layout is not None
    events = words.listed(fact.event for fact in entry.sheet.layout.facts)
    return figure(f"How often {events}", "Exact, from the rules alone.", charts.facts(entry))


def _paths(shown: Sequence[Entry]) -> Iterator[Block]:
    layout = shown[0].sheet.layout
    if layout is not None and layout.squares:
        caption = "The single most likely episode from each start drawn, worked out from the model."
        yield figure("Most likely paths", caption, charts.paths(shown))


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    return [
        entry
        for at, entry in enumerate(entries)
        if not any(findings.are_identical(earlier, entry) for earlier in entries[:at])
    ]


def _prediction(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = _by_state(entries)
    distinct, judged = _distinct(shown), [e for e in entries if e.sheet.truth is not None]
    told = [entry for entry in entries if entry in distinct or entry not in shown][:8]
    found = [each for entry in told for each in _of(entry, told, findings.accuracy(entry))]
    pair = len(entries) == len(shown) == 2 and not any(entry.repeated for entry in entries)
    found += findings.difference(*shown) if pair else ()
    new_facts = False
    if shown:
        fullest = max(distinct, key=lambda entry: entry.first.episodes)
        if not fullest.repeated:
            about = [*findings.extremes(fullest.sheet), *strategy.panel_effects(fullest.sheet)]
            found += _of(fullest, distinct, about)
        facts, new_facts = _new_facts(fullest.sheet, options)
        found += [*facts, *_of(fullest, distinct, findings.coverage(fullest.sheet))]
    yield Findings([*found, *caveats])
    repeated = any(entry.repeated for entry in entries)
    curves = []
    if repeated and judged:
        caption = (
            "Of the estimated return, against the exact one. Bands are 95% intervals over runs."
        )
        curves.append(figure("Error against episodes", caption, charts.error_curve(judged)))
    if any(entry.first.episodes for entry in entries):
        how = "Each line is one run." if repeated else "Bands are 95% intervals."
        caption = f"The estimated return as episodes came in. {how}"
        lines = [entry for entry in entries if entry in distinct or entry not in shown]
        curves.append(figure("Convergence", caption, charts.convergence(lines)))
    if len({words.number(e.sheet.exact_return) + e.sheet.policy_name for e in entries}) > 1:
        curves.append(figure("Returns side by side", "", charts.returns(entries)))
    drawn = bool(shown) and shown[0].sheet.layout is not None
    if repeated or not drawn:
        yield from curves
    if drawn:
        caption = "The expected return from each state. Point at a cell for its interval and count."
        yield figure("State values", caption, charts.values(shown))
        yield from _paths(distinct)
    if shown:
        yield from _key_states(shown, distinct, options)
    if drawn and not repeated:
        yield from curves
    if pair and len(distinct) == 2 and shown[0].sheet.known > 2:
        caption = "Each dot is a state. Where the two agree, it lies on the diagonal."
        yield figure("One against the other", caption, charts.agreement(shown))
    if new_facts:
        yield _facts_figure(shown[0])
    if drawn:
        same = " Results that agree in every state are drawn once." * (len(distinct) < len(shown))
        if exact := [entry for entry in distinct if entry.sheet.truth is not None]:
            caption = f"About one interval in twenty should miss by chance.{same}"
            yield figure("Error against the exact values", caption, charts.errors(exact))
        caption = f"Rarely visited states have the widest intervals.{same}"
        yield figure("Visits", caption, charts.visits(distinct))
    elif shown:
        yield from _without_layout(distinct)


def _regret(entries: Sequence[Entry]) -> Iterator[Block]:
    if solved := [e for e in entries if e.sheet.solution is not None and e.first.episodes]:
        caption = "How much less than the optimum the greedy policy earns, with no exploration."
        caption += " Bands are 95% intervals of the mean." * any(e.repeated for e in solved)
        yield figure("Regret of the greedy policy", caption, charts.regret_curve(solved))


def _learning(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    played = [entry for entry in entries if entry.first.history.totals[:, 1:].any()]
    if not played:
        return
    caption = "What the learner earned as it played. Exploring has a price, which this includes."
    if any(getattr(entry.sheet, "chooses_starts", False) for entry in played):
        caption = (
            "What the learner earned as it played. Exploring starts begin anywhere, so their "
            "returns cannot be compared with the optimum."
        )
    curve = figure("Learning curve", caption, charts.learning_curve(played, window=options.window))
    regret = list(_regret(entries))
    yield from [*regret, curve] if len(entries) > 1 else [curve, *regret]
    title = "Wins, draws and losses" if played[0].sheet.contest else "Distribution of returns"
    yield figure(title, "Late in the run, exploration included.", charts.outcomes(played))


def _policy(shown: Sequence[Entry], title: str, caption: str) -> Iterator[Block]:
    yield from _paths(shown)
    if not cells_of(shown[0].sheet).shared:
        yield figure(title, caption, charts.policy(shown))
        yield from strategy.threshold_table(shown)


def _control(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = _by_state(entries)
    found = list(findings.ranking(entries))
    for entry in entries[:8]:
        found += _of(entry, entries, findings.optimality(entry))
    sheet, new_facts = entries[0].sheet, False
    assert isinstance(sheet, RunSheet)
    alone = len(entries) == 1 and not entries[0].repeated
    if alone:
        found += [*findings.costliest(sheet), *strategy.thresholds(sheet)]
        found += [*strategy.panel_effects(sheet), *findings.exploration(entries[0])]
    if shown:
        facts, new_facts = _new_facts(sheet, options) if alone else ([], False)
        found += [*facts, *_of(shown[0], shown, findings.coverage(shown[0].sheet))]
    yield Findings([*found, *caveats])
    drawn = bool(shown) and sheet.layout is not None
    caption = "The greedy action in each state. Move the slider to watch it being learned."
    policy = list(_policy(shown, "The learned policy", caption)) if drawn else []
    yield from policy if alone else ()
    yield from _learning(entries, options)
    if alone and shown and sheet.mistakes:
        caption = "The exact loss in a state, times how often it comes up. These sum to the regret."
        yield figure("What the mistakes cost", caption, charts.mistakes(shown))
    yield from () if alone else policy
    if drawn and len(shown) <= 2:
        if not cells_of(sheet).shared:
            caption = "Pale cells are close calls, which take most episodes to settle."
            yield figure("The gap between the actions", caption, charts.gaps(shown))
        caption = "Q of the greedy action. It averages over earlier policies, so has no interval."
        yield figure("Learned values", caption, charts.values(shown))
        yield figure("Visits", "Where the learner spent its episodes.", charts.visits(shown))
    elif shown and not drawn:
        yield from _without_layout(shown)
    if shown and options.key_states is not None:
        yield from _key_states(shown, shown, options)
    if new_facts:
        yield _facts_figure(shown[0])


def _exact(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    shown, caveats = _by_state(entries)
    if not shown:
        return
    solved = [entry for entry in shown if isinstance(entry.first, Solution)]
    first = (solved or shown)[0]
    sheet: Any = first.sheet
    about = [*(strategy.thresholds(sheet) if solved else ()), *findings.extremes(sheet)]
    about += [*strategy.panel_effects(sheet), *findings.coverage(sheet)]
    facts, new_facts = _new_facts(sheet, options)
    yield Findings([*_of(first, shown, about), *facts, *caveats])
    if sheet.layout is None:
        yield from _without_layout(shown)
    else:
        if solved:
            caption = "Where several actions are equally good, one of them."
            caption += " With all the time still to go." * bool(sheet.table.time_limit)
            yield from _policy(solved, "An optimal policy", caption)
        yield figure("State values", "By dynamic programming.", charts.values(shown))
    if options.key_states is not None:
        yield from _key_states(shown, shown, options)
    if new_facts:
        yield _facts_figure(first)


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
