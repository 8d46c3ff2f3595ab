"""The manual, the notebook and the studies all run as written."""

import importlib.util
import re
import runpy
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import mcpure as mc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "reports" / "README.md"]
STUDIES = [
    "prediction",
    "control",
    "figure_5_1",
    "figure_5_2",
    "figure_5_3",
    "figure_5_4",
    "example_6_2",
    "example_6_6",
    "easy21",
    "learners",
    "racetrack",
]
SLOW = """
import time
slow = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (time.sleep(0.01) or 1, mc.END))
pipe(slow, mc.play(mc.uniform, episodes=150), mc.first_visit())
"""


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_a_pages_examples_run_as_one_script(page, tmp_path):
    (script := tmp_path / "example.py").write_text("\n".join(examples(page)), "utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [*mc.__all__, *(f"exact.{name}" for name in mc.exact.__all__)]
    assert [name for name in names if not re.search(rf"mc\.{name}\b", text)] == []


def test_the_notebook_is_stored_clean_and_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(SLOW))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "episodes/s" in "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("(0.81, 0.9, 1.0)" in data.get("text/plain", "") for data in shown)
    assert any("95% interval" in data.get("text/html", "") for data in shown)


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_writes_its_page(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [study, "--quick"])
    runpy.run_path(ROOT / "pipelines" / f"{study}.py", run_name="__main__")
    assert 100_000 < (tmp_path / "reports" / f"{study}.html").stat().st_size < 2_000_000


@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="mypy comes with the lint extra")
def test_a_type_checker_catches_stages_in_the_wrong_order(tmp_path):
    (script := tmp_path / "order.py").write_text(
        "from toolz import pipe\n"
        "import mcpure as mc\n"
        "from mcpure.envs.blackjack import Blackjack\n"
        "play, fold = mc.play(mc.uniform, episodes=1e3), mc.first_visit()\n"
        "mean: float = pipe(Blackjack(), play, fold).episode_return.mean\n"
        "pipe(Blackjack(), fold, play)\n"
        "fold(Blackjack())\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert set(re.findall(r"order\.py:(\d+): error", output)) == {"6", "7"}
