"""A report: the answers, the evidence and the code to run it again, as one HTML file."""

import base64
import gzip
import html
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from attrs import field, frozen

from mcpure.atomic import replacing, writable
from mcpure.core import checks
from mcpure.core.checks import brief, counted
from mcpure.core.version import VERSION
from mcpure.reporting import closing_script, vega_bundle
from mcpure.reporting.blocks import Answer, Code, Figure, Section, Text
from mcpure.reporting.cards import as_tables
from mcpure.reporting.entries import Entry, checked_states, gathered
from mcpure.reporting.outline import outline
from mcpure.reporting.sections import Options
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
    cards = [item for _, item in labelled if isinstance(item, Answer)]
    endings = [item.text for _, item in labelled if isinstance(item, Code)]
    rest = [(label, item) for label, item in labelled if not isinstance(item, Answer | Code)]
    answers, sections = outline(rest, Options(states, window))
    code, complete = (
        closing_script.script(entries, title, states, window) if entries else ("", True)
    )
    code = "\n".join(filter(None, [code, *endings]))
    return Report(title, tuple(introduction), (*answers, *cards), tuple(sections), code, complete)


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
