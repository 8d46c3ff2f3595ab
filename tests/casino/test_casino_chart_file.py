"""Charts as people save them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpure.casino.hand_names import DECIDING, Row, rows_named
from mcpure.envs import casino
from mcpure.envs.casino import DOUBLE, HIT, SPLIT, STICK, SURRENDER, Cell, Chart, Rules, State

CARDS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "A"]
HARD = dict.fromkeys(range(5, 9), "H H H H H H H H H H")
HARD |= {9: "H D D D D H H H H H", 10: "D D D D D D D D H H", 11: "D D D D D D D D D H"}
HARD |= {12: "H H S S S H H H H H"} | dict.fromkeys(range(13, 17), "S S S S S H H H H H")
HARD |= dict.fromkeys(range(17, 22), "S S S S S S S S S S")
SOFT = {13: "H H H H D H H H H H", 14: "H H H D D H H H H H", 15: "H H H D D H H H H H"}
SOFT |= {16: "H H D D D H H H H H", 17: "H D D D D H H H H H", 18: "S D D D D S S H H H"}
SOFT |= dict.fromkeys((19, 20), HARD[17])
PAIRS = dict.fromkeys("237", "P P P P P P H H H H") | dict.fromkeys("8A", "P P P P P P P P P P")
PAIRS |= {"4": "H H H P P H H H H H", "5": HARD[10], "6": "P P P P P H H H H H"}
PAIRS |= {"9": "P P P P P S P P S S", "10": HARD[17]}
WORDS = {"H": "Hit", "S": "Stand", "D": "Double down", "P": "SPLIT"}


def rows(grid, label=str):
    return [[label(hand), *plays.split()] for hand, plays in grid.items()]


HEAD = ["", *CARDS]
BODY = rows(HARD) + rows(SOFT, lambda t: f"A{t - 11}") + rows(PAIRS, lambda card: card * 2)
TITLED = {"Hard totals": rows(HARD), "Soft hands": rows(SOFT), "Pair splitting": rows(PAIRS)}


def saved(lines, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(lines)
    return text.getvalue()


def typed(lines, mark):
    return "\n".join(mark.join(line) for line in lines)


def changed(label, card, code, lines=BODY):
    at = 1 + CARDS.index(card)
    return [HEAD, *([*r[:at], code, *r[at + 1 :]] if r[0] == label else r for r in lines)]


def plays(chart):
    """What it does in every kind of state."""
    for row in DECIDING:
        extras = [(), (DOUBLE,), (DOUBLE, SURRENDER)]
        legal = [(STICK, HIT, *extra, *([SPLIT] if row.grid == "pair" else [])) for extra in extras]
        legal += [(STICK, SPLIT)] if row == Row("pair", 1) else []
        grid, total = row.total
        for card in range(1, 11):
            yield [chart(State(total, card, grid == "soft", False, actions)) for actions in legal]


@pytest.fixture
def read(tmp_path):
    def read(text, *legend, **rules):
        text = saved(text) if isinstance(text, list) else text
        (tmp_path / "chart.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return casino.read_chart(tmp_path / "chart.csv", *legend, **rules)

    return read


def side_by_side():
    grids = [[[title, *CARDS], *lines] for title, lines in TITLED.items()]
    padded = [grid + [[""] * 11] * (len(grids[0]) - len(grid)) for grid in grids]
    return [[*a, "", *b, "", *c] for a, b, c in zip(*padded, strict=True)]


NAMED = rows(HARD, "Hard {}".format) + rows(SOFT, "soft {}".format) + rows(PAIRS, "{0},{0}".format)
FORMS = {
    "letters": [HEAD, *BODY],
    "words, upside down": saved(
        [
            [
                "Hand",
                *["Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Ace"],
            ],
            *([r[0].replace("AA", "1111"), *map(WORDS.get, r[1:])] for r in reversed(BODY)),
        ],
        delimiter=";",
        lineterminator="\r",
    ),
    "a spreadsheet": "\ufeff"
    + saved(
        [["Dealer hits soft 17", ""], [], ["Player", *CARDS[:-1], "11"], *NAMED, [], ["P", "Split"]]
    ),
    "pictures": [["", "A", *CARDS[:-1], "J", "Q", "K"]]
    + [[r[0], r[10], *r[1:10], r[9], r[9], r[9]] for r in BODY],
    "titles": [line for title, grid in TITLED.items() for line in ([title], HEAD, *grid, [])],
    "titles in corners": [
        line for title, grid in TITLED.items() for line in ([title, *CARDS], *grid)
    ],
    "titles in a column": [["", *HEAD]]
    + [["" if at else title, *r] for title, grid in TITLED.items() for at, r in enumerate(grid)],
    "side by side": side_by_side(),
    "no corner": [CARDS, *BODY],
    "notes at the side": [[*HEAD, "Note"], *([*r, "learn this"] for r in BODY)],
    "unquoted commas": typed([HEAD, *NAMED], ","),
    "spaces": typed([["Your hand", *CARDS], *NAMED], "   "),
    "tabs": typed([HEAD, *NAMED], "\t"),
    "markdown": typed([["", *line, ""] for line in (HEAD, ["---"] * 11, *NAMED)], " | "),
    "ranges": [
        HEAD,
        *rows({"8 or less": HARD[8], 9: HARD[9], 10: HARD[10], 11: HARD[11], 12: HARD[12]}),
        *rows({"13–16": HARD[13], "17+": HARD[17], "A,2": SOFT[13], "A,3-A,4": SOFT[14]}),
        *rows({"A-5": SOFT[16], "6/A": SOFT[17], "Ace-Seven": SOFT[18], "A,8-10": SOFT[19]}),
        *rows(PAIRS, "Pair of {}s".format),
    ],
    "obvious rows left out": [
        HEAD,
        *(r for r in BODY[4:] if r[1:] != HARD[17].split() and r[0] != "55"),
    ],
    "yes or no to a split": [HEAD, *BODY[:-10]]
    + [[r[0], *("Y" if code == "P" else "N" for code in r[1:])] for r in BODY[-10:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_policy(read, form):
    assert list(plays(read(FORMS[form]))) == list(plays(casino.basic_strategy(Rules(decks=None))))


@pytest.mark.parametrize(
    ("label", "title", "meant"),
    [
        ("11", None, ["Hard 11"]),
        ("11", "pair", ["Pair A"]),
        ("12", "pair", []),
        ("22", None, ["Pair 2"]),
        ("10-10", None, ["Pair 10"]),
        ("10-11", None, ["Hard 10", "Hard 11"]),
        ("K,Q", None, ["Pair 10"]),
        ("Aces", None, ["Pair A"]),
        ("Sixes", None, ["Pair 6"]),
        ("2,2 / 3,3", None, ["Pair 2", "Pair 3"]),
        ("2-3", "pair", ["Pair 2", "Pair 3"]),
        ("H16", "soft", ["Hard 16"]),
        ("18 (soft)", None, ["Soft 18"]),
        ("Soft 18 (A,7)", None, ["Soft 18"]),
        ("11,7", None, ["Soft 18"]),
        ("A8+", None, ["Soft 19", "Soft 20", "Soft 21"]),
        ("10,6", None, []),
        ("5,7", None, []),
        ("2-Feb", None, []),
    ],
)
def test_what_a_label_means(label, title, meant):
    assert [row.label for row in rows_named(label, title)] == meant


@pytest.mark.parametrize(
    ("label", "code", "cell", "play"),
    [
        ("A6", "D", ("soft", 17), (DOUBLE, HIT)),
        ("A7", "D", ("soft", 18), (DOUBLE, STICK)),
        ("A7", "Dh", ("soft", 18), (DOUBLE, HIT)),
        ("18", "double", ("hard", 18), (DOUBLE, HIT)),
        ("11", "Double if allowed, otherwise stand", ("hard", 11), (DOUBLE, STICK)),
        ("16", "Sr", ("hard", 16), (SURRENDER, HIT)),
        ("16", "R/S", ("hard", 16), (SURRENDER, STICK)),
        ("17", "R", ("hard", 17), (SURRENDER, STICK)),
        ("88", "Rp", ("pair", 8), (SURRENDER, SPLIT)),
        ("88", "SP", ("pair", 8), (SPLIT,)),
        ("99", "surrender", ("pair", 9), (SURRENDER, STICK)),
    ],
)
def test_codes_and_their_fallbacks(read, label, code, cell, play):
    assert read(changed(label, "A", code)).play(Cell(*cell, 1)) == play


def test_a_legend_comes_before_the_usual_codes(read):
    swapped = [[r[0], *({"S": "0", "P": "S"}.get(code, code) for code in r[1:])] for r in BODY]
    assert read([HEAD, *swapped], {0: "stand", "S": (SPLIT,)}) == read(FORMS["letters"])
    with pytest.raises(ValueError, match=r"2,2 v 2: 'S' is ambiguous"):
        read([HEAD, *swapped], {"0": "stand"})
    with pytest.raises(ValueError, match="explains 'X' as 'fold'"):
        read(FORMS["letters"], {"X": "fold"})


@pytest.mark.parametrize("code", ["Ph", "P/H", "Y/N"])
def test_a_split_that_depends_on_doubling_needs_the_rules(read, code):
    lines, cell = changed("44", "5", code), Cell("pair", 4, 5)
    assert read(lines, rules=Rules()).play(cell) == (SPLIT,)
    assert read(lines, rules=Rules(double_after_split=False)).play(cell) == (HIT,)
    with pytest.raises(ValueError, match=r"4,4 v 5: .* give the game's rules="):
        read(lines)


def test_a_grid_of_surrenders_comes_before_the_others(read):
    chart = read([HEAD, *BODY, ["Late surrender", *CARDS], ["16", *[""] * 8, "SUR", "SUR"]])
    cells = Cell("hard", 16, 10), Cell("hard", 16, 9), Cell("pair", 8, 10)
    assert list(map(chart.play, cells)) == [(SURRENDER, HIT), (HIT,), (SPLIT,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed("12", "3", "X"), r"line 9, hard 12 v 3: 'X' is no known play; .*legend=\{'X'"),
        (changed("12", "3", "H/S"), "hard 12 v 3: 'H/S' is ambiguous"),
        (changed("12", "3", ""), "hard 12 v 3: it is empty"),
        (changed("16", "3", "P"), "hard 16 v 3: 'P' is to split, but the hand is no pair"),
        ([HEAD, *rows(HARD), *rows(SOFT)], "line 19, hard 13 v 2: 'H' contradicts 'S' on line 10"),
        ([[*HEAD, "K"], *([*r, "H"] for r in BODY)], "hard 11 v 10: .* worth 10 have one play"),
        ([HEAD, *BODY[:7], *BODY[8:]], "no row for hard 12$"),
        ([HEAD, *BODY, ["2-Feb", *BODY[0][1:]]], "line 37: '2-Feb' is no hand"),
        ([HEAD, [*BODY[0], "H"], *BODY[1:]], "line 2: 'H' is a play beyond"),
        ([line[:-1] for line in (HEAD, *BODY)], "line 1: .* no column for the dealer's A;"),
        (list(zip(HEAD, *BODY, strict=True)), "the player's hands go down"),
        (saved([HEAD, *BODY]).encode("utf-16"), "saved as UTF-8"),
        ("", "no line has the dealer's cards"),
        ("H," * 60_000, "at most 100,000 characters"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 80 else "",
)
def test_what_is_unclear_is_refused_with_its_place(read, text, message):
    with pytest.raises(ValueError, match=f"chart.csv: .*{message}"):
        read(text)


ORDERS = st.lists(st.sampled_from([STICK, HIT, DOUBLE, SPLIT, SURRENDER]), unique=True)
PLAYS = ORDERS.filter(lambda play: STICK in play or HIT in play)


@settings(max_examples=15, deadline=None)
@given(st.lists(PLAYS, min_size=10, max_size=10), st.booleans())
def test_any_chart_is_read_as_it_was_written(tmp_path_factory, by_card, insures):
    cells = {
        row.against(card): tuple(a for a in by_card[card - 1] if a != SPLIT or row.grid == "pair")
        for row in DECIDING
        for card in range(1, 11)
    }
    chart = Chart(cells | {casino.INSURANCE: (casino.INSURE if insures else casino.DECLINE,)})
    again = casino.read_chart(casino.write_chart(chart, tmp_path_factory.mktemp("c") / "c.csv"))
    assert list(plays(again)) == list(plays(chart))
    assert again.play(casino.INSURANCE) == chart.play(casino.INSURANCE)


def test_a_chart_that_a_file_cannot_hold_leaves_the_old_file(tmp_path):
    chart = casino.basic_strategy(Rules(decks=None))
    path = casino.write_chart(chart, tmp_path / "chart.csv")
    with pytest.raises(ValueError, match="has indices"):
        casino.write_chart(
            chart.with_indices([casino.Index(casino.INSURANCE, ["insure"], 3)]), path
        )
    with pytest.raises(ValueError, match="no play for hard 5"):
        casino.write_chart(Chart({}), path)
    assert list(plays(casino.read_chart(path))) == list(plays(chart))
