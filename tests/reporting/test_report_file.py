"""What a page takes, and how it is written."""

import os
import pickle
import subprocess
import sys
from functools import partial

import altair as alt
import attrs
import pytest
from report_cases import (
    GAME,
    MARKUP,
    items,
    main,
    marked_up,
    page,
    scarce,
    specs,
)
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.reporting import vega_bundle
from mcpure.reporting.blocks import Answer, Code, Listing, Section, Text
from mcpure.reporting.charts.policies import action_grid
from mcpure.reporting.shared_blocks import figure

STICK_20 = blackjack.stick_at(20)


def test_text_and_charts_keep_their_order_and_stay_text():
    report = page(marked_up)
    assert report.introduction == (Text(MARKUP),)
    assert report.sections[-1].blocks == (Text(MARKUP),)
    assert report.sections[-2].title == MARKUP + "c"
    rest = report.html.replace(vega_bundle.script(), "")
    assert "<img" not in rest and "<!--" not in rest and rest.count("</script>") == 3


def test_a_users_theme_and_data_transformer_leave_the_page_whole(tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    chart = alt.Chart(pandas.DataFrame({"x": range(6000)})).mark_tick().encode(x="x")
    with alt.data_transformers.enable("json"), alt.theme.enable("dark"):
        assert mc.report(*items(scarce), title="scarce") == page(scarce)
        assert '{"x":5999}' in specs(mc.report(chart))
    assert not list(tmp_path.iterdir())


def test_a_report_is_a_value():
    report = page(scarce)
    assert pickle.loads(pickle.dumps(report)) == report and hash(report)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        report.title = "Another"


def test_a_stored_result_gives_the_same_page(tmp_path):
    run = items(main)[2]
    mc.save(tmp_path / "run.mcpure")(run)
    assert mc.report(mc.load(tmp_path / "run.mcpure")) == mc.report(run)


def test_saving_gives_the_path_and_a_failure_keeps_the_old_page(tmp_path, monkeypatch):
    path = pipe(mc.report("γ \udc80"), mc.save_html(str(tmp_path / "new" / "page.html")))
    old = path.read_text("utf-8")
    assert path == tmp_path / "new" / "page.html" and "γ \\udc80" in old

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*page\.html"):
        mc.save_html(path)(mc.report("Another"))
    assert path.read_text("utf-8") == old and list(path.parent.iterdir()) == [path]


def test_a_damaged_copy_of_vega_is_built_again(tmp_path, monkeypatch):
    built = []
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda *_: built.append(1) or "vega" * 99)
    (tmp_path / "file").touch()  # Nothing can be written under it.
    script = partial(vega_bundle.kept_in, [tmp_path / "file" / "cache", tmp_path])
    assert script() == script() and len(built) == 1
    (kept,) = tmp_path.glob("*.gz")
    kept.write_bytes(kept.read_bytes()[:-6])
    assert script() == "vega" * 99 and len(built) == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mc.report(), ValueError, "something to report"),
        (lambda: mc.report([]), ValueError, "something to report"),
        (lambda: mc.report(3), TypeError, "not 3"),
        (lambda: mc.report(mc.first_visit()), TypeError, "not stages"),
        (lambda: mc.report(mc.play(STICK_20, episodes=1)(GAME)), TypeError, "fold the episodes"),
        (lambda: mc.report(items(main)[2].policy), TypeError, r"not Policy\(200"),
        (lambda: mc.report("a", title=None), TypeError, "title must be text"),
        (lambda: mc.report("a", window=0), ValueError, "window"),
        (lambda: mc.report("a", key_states="ab"), TypeError, "list of states"),
        (lambda: mc.report([items(scarce)[0]] * 201), ValueError, "at most 200"),
        (lambda: mc.save_html(page(scarce)), TypeError, "expected a path"),
        (lambda: mc.save_html("x.html")(items(scarce)[0]), TypeError, "put mc.report before"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_item_of_plain_data_brings_its_own_blocks():
    layout = mc.tabulate(GAME).drawing
    chart = action_grid(layout, {(20, 10, False): 0}, {(20, 10, False)}, "a close call")
    table = Listing("Edges", "", ["Rules", "Edge"], [["Six decks", "0.4%"]])
    section = Section("Strategy", "", [figure("Chart", "", chart), table])

    card = Answer("Six decks", "House edge", "0.4%", {}.items())

    class Study:
        def report_items(self):
            return ["Why.", section, {"More": table}, card, Code("study()")]

    report = mc.report(Study())
    assert report.introduction == (Text("Why."),)
    assert report.answers == (card,) and report.code == "study()"
    assert report.sections == (section, Section("More", "", [table]))
    assert "Outlined: a close call" in specs(report) and "Six decks" in report.html


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_vega_is_bundled_where_addresses_are_limited():
    code = """if True:
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (6_000_000_000,) * 2)
        from mcpure.reporting.vega_bundle import kept_in
        assert "vegaEmbed" in kept_in([])"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
