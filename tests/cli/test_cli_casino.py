"""`mcpure casino`, and charts as policies."""

import html
import re
from pathlib import Path

import pytest

import mcpure as mc
from mcpure.cli import main
from mcpure.envs import casino

INFINITE = casino.Rules(decks=None)
FEW = "--rounds 200_000"


@pytest.fixture
def timid():
    """Basic strategy for an infinite deck, but for one cell, which has a code of its own."""
    path = casino.write_chart(casino.basic_strategy(INFINITE), "timid.csv")
    path.write_text(path.read_text().replace("Hard 16,S,S,S,S,S,H", "Hard 16,S,S,S,S,S,X"))
    return casino.read_chart(path, {"X": "stand"})


def test_it_gives_the_figures_of_the_library(data, run):
    (found,) = data(f"casino {FEW} --seed 3 --indices 2 --ramp 0=0,1=1,3=5 --save kept.mcpure")
    returns, by_count = mc.load("kept.mcpure")
    price, counting = by_count.price({0: 0, 1: 1, 3: 5}), found["counting"]
    assert (returns.episodes, returns.origin.seeds) == (200_000, (3,))
    assert (found["house_edge"]["low"], found["house_edge"]["high"]) == pytest.approx(
        [-end for end in reversed(returns.episode_return.interval())]
    )
    assert counting["win_rate"]["mean"] == price.win_rate.mean
    assert counting["risk_of_ruin"]["value"] == price.risk_of_ruin(1000)
    assert (len(counting["indices"]), found["mistakes"]) == (2, [])
    assert by_count.origin.policy.endswith("with 2 indices")
    run("report kept.mcpure --output kept.html")
    assert "The edge by count" in Path("kept.html").read_text("utf-8")


def test_each_option_sets_its_rule(data):
    flags = "--hit-soft-17 --no-peek --surrender --no-double-after-split --resplit-aces"
    line = f"casino --decks infinite {flags} --hit-split-aces --split-hands 2 --natural-payout 6:5"
    (found,) = data(f"{line} --rounds 1 --csv chart.csv")
    assert found["rules"] == {
        **dict.fromkeys(
            ("dealer_hits_soft_17", "surrender", "resplit_aces", "hit_split_aces"), True
        ),
        "decks": None,
        "cut": 0,
        "peek": False,
        "double_after_split": False,
        "split_hands": 2,
        "natural_payout": 1.2,
    }
    assert found["counting"] is None
    assert not casino.judge(casino.read_chart("chart.csv"), casino.Rules(**found["rules"])).mistakes


def test_a_chart_is_judged(run, timid):
    text = run(f"casino --decks infinite --policy timid.csv --legend X=stand {FEW}")
    regret = mc.exact.regret(casino.Casino(INFINITE), timid)
    assert re.search(r"16 +S +S +S +S +S +S! +H +H +H\*", text)
    assert re.search(rf"of which mistakes +{100 * regret:.3g}%", text)
    assert re.search(rf"exactly +{100 * (0.005117336 + regret):.5g}%", text)
    assert "hard 16 v 7" in Path("reports/casino.html").read_text("utf-8")


def test_the_pages_script_makes_the_page_again(run, timid):
    def cards(path):
        page = Path(path).read_text("utf-8")
        return re.findall("<article.*?</article>|<table.*?</table>", page, re.DOTALL), page

    counting = "--count 2-6=1,9-K=-1 --indices 0 --ramp=-1=0,0=1,2=2.5 --bankroll 50"
    run(f"casino --policy timid.csv --legend X=stand {counting} {FEW} --seed 2 --report first.html")
    first, page = cards("first.html")
    Path("timid.csv").unlink()
    exec(html.unescape(re.search("<code>(import.*?)</code>", page, re.DOTALL)[1]), {})
    assert len(first) > 5
    assert cards("casino.html")[0] == first


def test_a_chart_is_a_policy_for_the_other_commands(data, refused, timid):
    line = "solve casino --option decks=none --policy"
    assert "mcpure casino takes that" in refused(f"{line} timid.csv")
    casino.write_chart(timid, "timid.csv")
    regrets = [data(f"{line} {policy}")[0]["regret"] for policy in ("timid.csv", "basic")]
    assert regrets == pytest.approx([casino.judge(timid, INFINITE).cost.mean, 0])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("casino --decks 0", "decks must be from 1 to 8"),
        ("casino --decks 1 --cut 60", "past the end of the shoe"),
        ("casino --natural-payout=-1", "natural_payout must be"),
        ("casino --cut 0 --ramp 1=2", "--ramp does not apply where every round has a fresh shoe"),
        ("casino --count none --indices 3", "--indices does not apply without a count"),
        ("casino --count zen", "tags such as"),
        ("casino --count T=1,K=2", "each value of card has one tag"),
        ("casino --ramp 40=1 --rounds 1e12", "a bet for 40"),
        ("casino --legend X=hit", "without a chart"),
        ("casino --policy timid.csv", "hard 16 v 7: 'X' is no known play; .* --legend 'X="),
        ("casino --policy timid.csv --csv timid.csv", "which is an input"),
        ("predict casino --option deck=2", "rules are decks, cut"),
    ],
)
def test_bad_input_is_refused_before_any_work(refused, timid, line, message):
    assert re.search(message, refused(line))
    assert not Path("reports").exists()


@pytest.mark.parametrize("option", ["--ramp 1-8", "--natural-payout 3:0", "--decks many"])
def test_an_option_that_cannot_be_read_is_named(option, capsys):
    with pytest.raises(SystemExit):
        main(["casino", *option.split()])
    assert f"argument {option.split()[0]}: expected" in capsys.readouterr().err
