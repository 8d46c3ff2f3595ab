"""Pages in Chromium, with no network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from report_cases import DESKTOP

import mcpure as mc


@pytest.fixture(scope="module")
def browser():
    give_up = pytest.fail if os.environ.get("MCPURE_REQUIRE_BROWSER") else pytest.skip
    chromium = shutil.which("chromium")
    if chromium is None:
        give_up("there is no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up("playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. On leaving, it must have logged no fault and asked for nothing."""

    @contextmanager
    def opened(report, width=DESKTOP, framed=False, **device):
        path, faults = mc.save_html(tmp_path / "page.html")(report), []
        if framed:
            path.write_text(f'<meta charset="utf-8">{report._repr_html_()}', "utf-8")
        viewport = {"width": width, "height": 900}
        with browser.new_context(offline=True, viewport=viewport, **device) as context:
            tab = context.new_page()
            tab.on("console", lambda line: faults.append(line.text))
            tab.on("pageerror", lambda error: faults.append(str(error)))
            tab.on("request", lambda ask: ask.url != path.as_uri() and faults.append(ask.url))
            tab.goto(path.as_uri())
            tab.frames[-1].wait_for_selector("body[data-drawn]", timeout=120_000)
            yield tab
        assert not faults

    return opened
