"""A report: the answers, the evidence and the code to run it again, as one HTML file."""

from __future__ import annotations

import base64
import gzip
import html
import json
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import altair as alt
from attrs import field, frozen

from mcpure.atomic import replacing, writable
from mcpure.core import checks
from mcpure.core.checks import brief, counted
from mcpure.core.estimate import Estimate
from mcpure.core.version import VERSION
from mcpure.reporting import bundle, rerun
from mcpure.reporting.answers import answer, as_tables
from mcpure.reporting.blocks import HERE, Answer, Figure, Section, Text, template
from mcpure.reporting.entries import Entry, Labelled, gathered
from mcpure.reporting.exhibits import Options
from mcpure.reporting.sections import section, side_by_side
from mcpure.reporting.selection import checked_states
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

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
    def html(self) -> str:
        """The whole page, with all that it needs to draw itself."""
        figures = [b for each in self.sections for b in each.blocks if isinstance(b, Figure)]
        # Cells repeat so much that this is a tenth of the size, and no name can end its element.
        specs = f"[{','.join(figure.spec for figure in figures)}]".encode(errors="backslashreplace")
        page = template("page.jinja").render(
            report=self,
            tables=as_tables(self.answers),
            version=VERSION,
            specs=base64.b64encode(gzip.compress(specs, 6, mtime=0)).decode(),
            vega=bundle.script() if figures else "",
            style=(HERE / "page.css").read_text("utf-8"),
            script=(HERE / "page.js").read_text("utf-8"),
        )
        return page.encode(errors="backslashreplace").decode()

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        return (
            f'<iframe title="{html.escape(self.title)}" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        charts = sum(isinstance(b, Figure) for each in self.sections for b in each.blocks)
        results = counted(len(self.answers), "result")
        return f"Report({self.title!r}: {results}, {counted(charts, 'chart')})"


def _own_figure(chart: Any) -> Figure:
    # Whatever transformer is switched on, the data has to be in the page.
    with alt.data_transformers.enable("default", max_rows=None):
        spec = json.loads(json.dumps(chart.to_dict()), parse_constant=lambda _: None)
    return Figure("", "", json.dumps(spec, separators=(",", ":")), size="wide", fluid=False)


def _expect_an_item(item: object) -> None:
    if isinstance(item, Entry | str | alt.TopLevelMixin):
        return
    hint = ""
    if hasattr(item, "batches"):
        hint = "; fold the episodes first, as with mc.first_visit()"
    elif callable(item):
        hint = "; mc.report takes results, not stages: pipe(environment, ..., mc.report)"
    raise TypeError(
        "mc.report takes predictions, runs, exact values, estimates, Altair charts and text, "
        f"or lists or dicts of them, not {brief(item)}{hint}"
    )


def _sections(items: Sequence[Labelled], options: Options) -> list[Section]:
    """In the order given. Results join the first one of their kind on their environment."""
    groups: dict[Hashable, tuple[str, list[Entry]]] = {}
    order: list[Section | tuple[str, list[Entry]]] = []
    estimates = []
    for label, item in items:
        if not isinstance(item, Entry):
            block = Text(item) if isinstance(item, str) else _own_figure(item)
            order.append(Section(label or "", "", [block]))
        elif isinstance(item.first, Estimate):
            estimates.append(item)
        else:
            kinds = {Prediction: "Prediction", Run: "Control"}
            kind, table = kinds.get(type(item.first), "Exact values"), item.sheet.task
            key = kind, item.sheet.environment, table and table.digest, item.sheet.layout
            if key not in groups:
                order.append(groups.setdefault(key, (kind, [])))
            groups[key][1].append(item)
    made = [each if isinstance(each, Section) else section(*each, options) for each in order]
    return [s for s in (side_by_side(list(groups.values()), estimates), *made) if s.blocks]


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
    labelled = gathered(items)
    if not labelled:
        raise ValueError("mc.report needs something to report: a result, a chart or some text")
    for _, item in labelled:
        _expect_an_item(item)
    entries = [item for _, item in labelled if isinstance(item, Entry)]
    if len(entries) > MOST_RESULTS:
        raise ValueError(
            f"a report takes at most {MOST_RESULTS} results, not {len(entries):,}; "
            "the seeds of one pipeline, in a tuple, count as one"
        )
    by_state = [entry for entry in entries if not isinstance(entry.first, Estimate)]
    states = None if key_states is None else checked_states(by_state, key_states)
    introduction = []
    while labelled and labelled[0][0] is None and isinstance(labelled[0][1], str):
        introduction.append(Text(labelled.pop(0)[1]))
    code, complete = rerun.script(entries, title, states, window) if entries else ("", True)
    sections = _sections(labelled, Options(states, window))
    answers = tuple(map(answer, entries))
    return Report(title, tuple(introduction), answers, tuple(sections), code, complete)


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
