"""The top of the page: a card for each answer, with what was run to get it."""

import math
from collections.abc import Iterator, Sequence

from toolz import groupby

from mcpure.core.checks import counted
from mcpure.exact import Values
from mcpure.reporting import words
from mcpure.reporting.blocks import Answer, Listing
from mcpure.reporting.entries import Entry, method_name, policy_name

_MOST_CARDS = 6

Figures = dict[str, str]


def _seeds(entry: Entry) -> str:
    seeds = sorted(seed for result in entry.results for seed in result.origin.seeds)
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"{seeds[0]} to {seeds[-1]}"
    return ", ".join(words.first_few(list(map(str, seeds)), 6))


def _setup(entry: Entry) -> Iterator[tuple[str, str]]:
    first = entry.first
    yield "Environment", entry.view.environment
    if (table := entry.view.table) and table.time_limit:
        yield "Time limit", counted(table.time_limit, "step")
    if policy_name(first):
        yield "Policy", policy_name(first)
        if not isinstance(first, Values) and first.origin.algorithm.target:
            yield "Behaviour", first.origin.policy or ""
    methods = dict.fromkeys(map(method_name, (first, *entry.twins)))
    yield "Method", f"{words.together(list(methods))}, γ = {entry.view.gamma:g}"
    if not isinstance(first, Values):
        counts = [result.episodes for result in entry.results]
        span = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        yield "Episodes", f"{span} in each of {len(counts):,} runs" if entry.repeated else span
        if seeds := _seeds(entry):
            yield "Seed" if seeds.isdigit() else "Seeds", seeds
        yield "Version", f"mcpure {first.origin.version}"


def _losses(entry: Entry) -> Iterator[str]:
    """Episodes that did not end in the ordinary way."""
    episodes = sum(result.episodes for result in entry.results)
    if not episodes:
        yield "No episode was played, so there is nothing to estimate."
    if timed_out := sum(result.timed_out * result.episodes for result in entry.results):
        yield f"The time limit ended {words.share(timed_out / episodes)} of the episodes."
    if abandoned := sum(getattr(result, "abandoned", 0) for result in entry.results):
        yield f"Left out of every figure, for looping: {counted(abandoned, 'episode')}."


def card(entry: Entry, quantity: str, value: str, figures: Figures, notes: Sequence[str]) -> Answer:
    """The answer for a result of any kind, with what was run and how its episodes ended."""
    losses = () if isinstance(entry.first, Values) else _losses(entry)
    return Answer(entry.label, quantity, value, figures.items(), _setup(entry), [*losses, *notes])


def against_the_optimum(entry: Entry) -> Figures:
    view = entry.view
    figures = {"Optimum": words.number(view.optimum), "Regret": words.number(view.regret, 3)}
    return {} if math.isnan(view.regret) else figures


def refusals(entry: Entry) -> list[str]:
    """Why exact figures are missing, or are less than they seem."""
    notes = [f"No {what}: {why}." for what, why in entry.view.refusals.items()]
    if (table := entry.view.table) and table.fitted_to:
        notes.append(
            "The model was fitted to episodes, so “exact” holds only for the fit, which flatters "
            "a policy that was solved or learned on it."
        )
    return notes


def _table(quantity: str, answers: Sequence[Answer]) -> Listing:
    """What the answers share is said once, above it."""
    rows = [{"Value": a.value, **dict(a.figures), **dict(a.setup)} for a in answers]
    names = list(dict.fromkeys(name for row in rows for name in row))
    setup = {name for each in answers for name, _ in each.setup}
    common = [n for n in names if n in setup and len({row.get(n) for row in rows}) == 1]
    head = [name for name in names if name not in common]
    said = [f"{name}: {rows[0][name]}." for name in common]
    for note in dict.fromkeys(note for each in answers for note in each.notes):
        which = [each.label for each in answers if note in each.notes]
        said.append(note if len(which) == len(answers) else f"{words.listed(which)}: {note}")
    body = [
        [
            f"{each.label} ({each.mark})".removesuffix(" ()"),
            *(row.get(name, words.ABSENT) for name in head),
        ]
        for each, row in zip(answers, rows, strict=True)
    ]
    return Listing(quantity, " ".join(said), ["Result", *head], body, wide=True)


def as_tables(answers: Sequence[Answer]) -> list[Listing]:
    """Too many answers for a card each: a table for each quantity. Otherwise nothing."""
    alike = groupby(lambda answer: answer.quantity, answers)
    return [_table(*each) for each in alike.items()] if len(answers) > _MOST_CARDS else []
