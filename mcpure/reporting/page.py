"""A report: the answers, the evidence and the code to run it again, as one HTML file."""

import base64
import gzip
import html
import json
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import altair as alt
from attrs import evolve, field, frozen
from toolz import groupby

from mcpure.atomic import replacing, writable
from mcpure.core import checks
from mcpure.core.checks import brief, counted
from mcpure.core.estimate import Estimate
from mcpure.core.version import VERSION
from mcpure.reporting import closing_script, sections, vega_bundle
from mcpure.reporting.blocks import Answer, Block, Figure, Findings, Section, Text
from mcpure.reporting.cards import as_tables
from mcpure.reporting.entries import Entry, Labelled, checked_states, gathered
from mcpure.reporting.sections import Kind, Options
from mcpure.reporting.templates import TEMPLATES

MOST_RESULTS = 200
"""Each of these may hold any number of seeds."""


@frozen(repr=False)
class Report:
    """A finished page. `mc.save_html` writes it, and a notebook shows it."""

    title: str
    introduction: tuple[Text, ...]
    answers: tuple[Answer, ...]
    sections: tuple[Section, ...]
    code: str
    """A script that makes the results again; empty if there are none."""
    code_is_complete: bool
    """False if the script has blanks, for what only the user has."""

    @property
    def figures(self) -> list[Figure]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]

    @property
    def html(self) -> str:
        """The whole page, with all that it needs to draw itself."""
        # Cells repeat so much that this is a tenth of the size, and no name can end its element.
        specs = f"[{','.join(f.spec for f in self.figures)}]".encode(errors="backslashreplace")
        page = TEMPLATES.get_template("page.jinja").render(
            report=self,
            tables=as_tables(self.answers),
            version=VERSION,
            specs=base64.b64encode(gzip.compress(specs, 6, mtime=0)).decode(),
            vega=vega_bundle.script() if self.figures else "",
        )
        return page.encode(errors="backslashreplace").decode()

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        return (
            f'<iframe title="{html.escape(self.title)}" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        results = counted(len(self.answers), "result")
        return f"Report({self.title!r}: {results}, {counted(len(self.figures), 'chart')})"


def _own_figure(chart: Any) -> Figure:
    # Whatever transformer is switched on, the data has to be in the page.
    with alt.data_transformers.enable("default", max_rows=None):
        spec = json.loads(json.dumps(chart.to_dict()), parse_constant=lambda _: None)
    return Figure("", "", json.dumps(spec, separators=(",", ":")), size="wide", fluid=False)


def _refusal(item: object) -> TypeError:
    hint = ""
    if hasattr(item, "batches"):
        hint = "; fold the episodes first, as with mc.first_visit()"
    elif callable(item):
        hint = "; mc.report takes results, not stages: pipe(environment, ..., mc.report)"
    return TypeError(
        "mc.report takes predictions, runs, exact values, estimates, Altair charts and text, "
        f"or lists or dicts of them, not {brief(item)}{hint}"
    )


def _kind_of(entry: Entry) -> Kind:
    kinds: list[Kind] = [k for k in sections.defined("KIND") if isinstance(entry.first, k.result)]
    if not kinds:
        raise _refusal(entry.first)
    return max(kinds, key=lambda kind: len(kind.result.__mro__))


def _as_section(label: str | None, item: Any) -> Section:
    """Of an item that is no result."""
    if isinstance(item, Section):
        return item
    if isinstance(item, alt.TopLevelMixin | str):
        item = Text(item) if isinstance(item, str) else _own_figure(item)
    if not isinstance(item, Block):
        raise _refusal(item)
    return Section(label or "", "", [item])


def _task(entry: Entry) -> Hashable:
    """The same for the entries that share a section. A bare estimate is of no known task."""
    if isinstance(entry.first, Estimate):
        return entry
    view = entry.view
    return _kind_of(entry), view.environment, view.table and view.table.digest, view.drawing


def _section(entries: Sequence[Entry], options: Options) -> Section:
    kind = _kind_of(entries[0])
    blocks = [
        b for make in (kind.blocks, *sections.defined("extra")) for b in make(entries, options)
    ]
    filled = [block for block in blocks if block != Findings(())]
    return Section(kind.title, entries[0].view.environment, filled)


def _sections(items: Sequence[Labelled], options: Options) -> list[Section]:
    """In the order given. Results join the first one of their kind on their environment."""
    entries = [item for _, item in items if isinstance(item, Entry)]
    groups = {group[0]: group for group in groupby(_task, entries).values()}
    spread = {k: e for k, e in groupby(_kind_of, entries).items() if len(groups.keys() & e) > 1}
    made = [Section("Side by side", "", (b for k, e in spread.items() for b in k.side_by_side(e)))]
    told = set()
    for label, item in items:
        if not isinstance(item, Entry):
            made.append(_as_section(label, item))
        elif item in groups and not isinstance(item.first, Estimate):
            stated = item.view.drawing.facts if item.view.drawing else ()
            facts = tuple((f.event, *(round(p, 12) for p in f.probabilities)) for f in stated)
            made.append(_section(groups[item], evolve(options, new_facts=facts not in told)))
            told.add(facts)
    return [section for section in made if section.blocks]


def report(
    *items: Any,
    title: str = "Monte Carlo report",
    key_states: Iterable[Hashable] | None = None,
    window: int | None = None,
) -> Report:
    """A page about any mix of results, Altair charts and text.

    A tuple from `mc.repeat` counts as one result, and a dict gives its items names. `key_states`
    get a closer look, in place of those that the environment names. `window` is the number of
    episodes in the learning curve's moving average; by default, a hundredth of the run.

    >>> from mcpure import Episode, first_visit
    >>> report(first_visit()([Episode.from_steps([("a", 0, 1.0)])]), title="One step")
    Report('One step': 1 result, 1 chart)
    """
    if not isinstance(title, str):
        raise TypeError(f"title must be text, not {brief(title)}")
    window = None if window is None else checks.whole("window", window, 1)
    labelled = list(gathered(items))
    if not labelled:
        raise ValueError("mc.report needs something to report: a result, a chart or some text")
    entries = [item for _, item in labelled if isinstance(item, Entry)]
    if len(entries) > MOST_RESULTS:
        raise ValueError(
            f"a report takes at most {MOST_RESULTS} results, not {len(entries):,}; "
            "the seeds of one pipeline, in a tuple, count as one"
        )
    states = None if key_states is None else checked_states(entries, key_states)
    introduction = []
    while labelled and labelled[0][0] is None and isinstance(labelled[0][1], str):
        introduction.append(Text(labelled.pop(0)[1]))
    made = tuple(_sections(labelled, Options(states, window)))
    answers = tuple(_kind_of(entry).answer(entry) for entry in entries)
    code, complete = (
        closing_script.script(entries, title, states, window) if entries else ("", True)
    )
    return Report(title, tuple(introduction), answers, made, code, complete)


@frozen
class save_html:
    """The stage that writes a `Report` to `path`, and gives the path back.

    A write that fails leaves any old page whole.
    """

    path: Path = field(converter=writable)

    def __call__(self, page: Report) -> Path:
        if not isinstance(page, Report):
            raise TypeError(
                f"mc.save_html expects a report, not {brief(page)}; put mc.report before it"
            )
        text = page.html
        with replacing(self.path) as draft:
            draft.write_bytes(text.encode())
        return self.path.expanduser()
