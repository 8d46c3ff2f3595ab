"""Logs as people save them give the clean result, or an error that names the place."""

import csv
import gzip

import pytest
from log_cases import CLEAN, EPISODES, HEADER, lines

import mcpure as mc
from mcpure.files.logs import parsing
from mcpure.files.logs.validating_parser import ValidatingParser

GERMAN = CLEAN.replace(",", ";").replace(".", ",")


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": GERMAN,
    "decimal comma and thousands": GERMAN.replace("1250", "1.250"),
    "quoted decimal comma": CLEAN.replace("0.5", '"0,5"').replace("-1250.25", '"-1250,25"'),
    "thousands": CLEAN.replace("-1250.25", '"−1,250.25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and title": "\ufeffLog\n" + CLEAN,
    "capitals": CLEAN.replace(HEADER, " Episode ,STATE,Action,ReWard\n"),
    "spaces": CLEAN.replace(",", " , ").replace("\n1 , b", "\n 1, b"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "padded names": CLEAN.replace("\n1,b", "\n1\xa0,b"),
    "names turned into floats": CLEAN.replace("\n1,b", "\n1.0,b"),
    "spaces around quotes": CLEAN.replace(",b,", ', "b" ,') + "  \n",
    "stray quote in a title": '5" wheels\n' + CLEAN,
    "open quote in a title": '"Title\n' + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "mixed the other way": CLEAN.replace("25\n", "25\r\n"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Rewards by episode, state and action; 5" wheels\n\n"a\nnote",,\n' + CLEAN,
    "title and decimal comma": "sep=;\nRun 3, Monday\n" + GERMAN,
    "short rows": CLEAN.replace("reward", "reward,note"),
    "short rows and a note of two lines": CLEAN.replace("d\n", "d,note\n").strip() + ',"a\nb"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in CLEAN.splitlines()),
    "interleaved": HEADER + "9,é,0,0.5\n1,b,0,2\n9,b,1,-1250.25\n",
    "interleaved after a rise": HEADER + "1,é,0,0.5\n2,b,0,2\n1,b,1,-1250.25\n",
    "names that look alike": CLEAN.replace("\n1,", "\n1.1,").replace("\n2,", "\n1.10,"),
    "steps out of order": "step," + HEADER + "10,1,b,1,-1250.25\n9,1,é,0,0.5\n0,2,b,0,2\n",
    "other columns": ',reward,note,action,state,episode\n0,.5,"a\nb",0,é,x\n1,-1250.25,,1,b,x\n'
    "2,2e0,,0,b,a\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    assert read(SAVED[way]) == EPISODES


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
def test_a_clean_file_takes_one_pass(tmp_path, monkeypatch, format):
    monkeypatch.setattr(ValidatingParser, "query", None)
    episodes = [*EPISODES * 6, mc.Episode.from_steps([("b", 0, 2, 0.5)], timed_out=True)]
    path = mc.write_episodes(tmp_path / f"log.{format}")(episodes)
    assert list(mc.read_episodes(path)) == episodes


@pytest.mark.parametrize(
    "text",
    [
        *("Title\n\n" + CLEAN, GERMAN, CLEAN.replace("\n1,", "\nzebra,"), "\ufeff" + CLEAN),
        *(SAVED["short rows"], SAVED["empty rows"].lstrip()),
    ],
)
def test_slight_untidiness_needs_neither_a_sort_nor_the_validating_parser(read, monkeypatch, text):
    monkeypatch.setattr(parsing, "in_order", None)
    monkeypatch.setattr(ValidatingParser, "query", None)
    assert read(text) == EPISODES


def test_a_long_cell_is_no_open_quote(read):
    text, limit = f"{HEADER[:-1]},note\r\n1,a,0,1,{'x' * 200_000}\n", csv.field_size_limit()
    assert len(read(text + "2,a,0,1\n")) == 2
    with pytest.raises(ValueError, match="line 3: the reward is missing"):
        read(text + "2,a,0,\n")
    assert csv.field_size_limit() == limit


def test_a_decimal_mark_that_shows_only_late_is_heeded(read):
    text = HEADER.replace(",", ";") + "1;a;0;1\n" * 3000 + "1;a;0;1.250\n"
    assert read(text + "1;a;0;0,5\n")[0].rewards[-2:] == (1250, 0.5)
    assert read(text + "1;a;0;0.5\n")[0].rewards[-2:] == (1.25, 0.5)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.csv.gz"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252", "mac_roman"])
def test_any_encoding_can_be_named(read, encoding, name):
    text = HEADER + "1,5 € – é,0,1\n"
    if name == "log.jsonl":
        text = '{"episode": 1, "state": "5 € – é", "action": 0, "reward": 1}'
    saved = gzip.compress(text.encode(encoding)) if "gz" in name else text.encode(encoding)
    assert read(saved, name, encoding=encoding)[0].states == ("5 € – é",)
    with pytest.raises(ValueError, match='encoding="cp1252"'):
        read(saved, name)


FAULTS = [
    (HEADER + "1,a,0,1\n\n1,a,0,\n", "log.csv, line 4: the reward is missing"),
    (HEADER + "1,a,0,1\n1,a,0\n", "line 3: the reward is missing"),
    ("Title\n\n" + HEADER + '1,"a\nb",0,1\n1,a,0,lots\n', "line 6: the reward is 'lots'"),
    (HEADER + "1,a,0,nan\n", "line 2: the reward is 'nan'"),
    (HEADER + "1,a,0,1e99\n", "line 2: the reward is '1e99'"),
    (HEADER + "1,a,0,1\n1, ,0,1\n", "line 3: the state is missing"),
    (HEADER + "1,a,,1\n", "line 2: the action is missing"),
    (HEADER + "1,a,0,1\n,a,0,1\n", "line 3: the episode is missing"),
    (HEADER + "1,a,0,0,5\n", "line 2: the row has more cells than the header"),
    (HEADER + "1,a,0,0\n1,a,0,0,,5\n", "line 3: the row has more cells than the header"),
    (HEADER + "1,a,0\n", "line 2: the reward is missing"),
    (HEADER[:-1] + ",note\n1,a,0,0\n1,a,0,0,x,5\n", "line 3: the row has more cells"),
    (HEADER + '1,a,0,0\n1,"a" b,0,0\n', "line 3: a quote opens"),
    (HEADER + '1,a,0,0.5\n1,a,0,"0,5"\n', "line 3: the reward is '0,5'"),
    (HEADER + '1,a,0,1\n1,a,0,"1,250"\n', "line 3: the mark in '1,250' could be"),
    (HEADER.replace(",", ";") + "1;a;0;1.250\n", "line 2: the mark in '1.250' could be"),
    (CLEAN + "Total,,,3\n", "line 5: the state is missing"),
    (CLEAN + CLEAN, "line 5: the reward is 'reward'"),
    (HEADER[:-1] + ',note\n1,a,0,1,"open\n2,a,0,1,\n3,a,0,1,\n', "line 2: a quote opens"),
    (HEADER[:-1] + ',note\n1,a,0,1,"open\n2,a,0,1,"shut"\n3,a,0,1,\n', "line 2: a quote opens"),
    ("step," + HEADER + "0,1,a,0,1\n0,2,a,0,1\n0,1,b,0,1\n", "line 4: step 0 of episode 1 is rep"),
    ("step," + HEADER + "0,1,a,0,1\n0,1,a,0,1\n", "line 3: step 0 .* repeated from line 2"),
    ("step," + HEADER + ",1,a,0,1\n", "line 2: the step is missing"),
    ("probability," + HEADER + "0,1,a,0,1\n", "line 2: the probability is '0'"),
    ("probability," + HEADER + "50,1,a,0,1\n", "line 2: the probability is '50'"),
    ("probability," + HEADER + "half,1,a,0,1\n", "line 2: the probability is 'half'"),
    ("truncated," + HEADER + "maybe,1,a,0,1\n", "line 2: the truncated flag is 'maybe'"),
    ("Title\nepisode,state,action,pay\n", "line 2: there is no column 'reward' among .*'pay'"),
    ("Reward," + HEADER, "'Reward' and 'reward' could each be the reward"),
    ("\n", "is empty"),
    pytest.param("," * 20_000 + CLEAN, "over 20,000 columns", id="too wide"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_an_episode_that_comes_back_far_later_is_joined_and_a_late_fault_found(read, tmp_path):
    text = HEADER + "".join(f"{n},a,0,1\n" for n in range(300_000))
    (tmp_path / "long.csv").write_text(text + "0,b,0,5\n")
    log = mc.read_episodes(tmp_path / "long.csv")
    assert (len(log), next(iter(log)).rewards) == (300_000, (1, 5))
    with pytest.raises(ValueError, match="line 300002: the reward is missing"):
        read(text + "300000,b,0,\n")


def test_the_user_can_settle_the_decimal_mark(read):
    for text, point, comma in ('"1,250"', 1250, 1.25), ("1.250", 1.25, 1250):
        rewards = [read(f"{HEADER}1,a,0,{text}", decimal=mark)[0].rewards for mark in ".,"]
        assert rewards == [(point,), (comma,)]


def test_cut_episodes_are_refused_until_the_user_decides(read):
    text = "Truncated," + HEADER + ",1,a,0,1\nTRUE,1,b,0,1\nno,2,a,0,5\n"
    with pytest.raises(ValueError, match=r"line 3: episode 1 is marked as cut short \(1 in all"):
        read(text)
    steps, whole = [("a", 0, 1), ("b", 0, 1)], mc.Episode.from_steps([("a", 0, 5)])
    assert read(text, cut_short="drop") == [whole]
    for saved in text, "Title\n" + text:
        assert read(saved, cut_short="keep") == [mc.Episode.from_steps(steps, True), whole]
    assert read(text, truncated=None) == [mc.Episode.from_steps(steps), whole]


def test_columns_can_be_named_and_combined(read):
    text = (
        'run,game,Step,"ace\'); --",move,"pay, ""net""",p\n1,1,13,true,hit,1,.5\n2,1,13,no,hit,2,\n'
    )
    names = {"state": ["step", "ace'); --"], "action": "move", "reward": 'pay, "net"'}
    assert read(text, episode=["run", "game"], probability="p", **names) == [
        mc.Episode.from_steps([((13, True), "hit", 1, 0.5)]),
        mc.Episode.from_steps([((13, "no"), "hit", 2)]),
    ]
    with pytest.raises(ValueError, match="no column 'chance'"):
        read(CLEAN, probability="chance")


def test_spellings_of_one_state_are_one_state(read):
    spellings = ["(1, True)", "[1,true]", "(1.0,\xa0True)", "(np.int64(1), np.True_)"]
    episodes = read(HEADER + "".join(f'{n},"{s}",0,{n}\n' for n, s in enumerate(spellings)))
    assert {state: e.count for state, e in mc.first_visit()(episodes).items()} == {(1, True): 4}


def test_json_lines_as_programs_write_them(read):
    rows = {"state": {"x": 1, "y": [2]}}, None, {"state": {"y": [3], "x": 4}, "reward": "0.5"}
    text = "\ufeff" + lines(*rows).replace("reward", "Reward").replace("\n", "\r\n")
    assert read(text, "log.jsonl") == [
        mc.Episode.from_steps([((1, (2,)), 0, 1), ((4, (3,)), 0, 0.5)])
    ]
    assert read(lines({"state": "e\u0301"}), "log.jsonl")[0].states == ("é",)
    odd = lines({'it\'s "odd"': 7})
    assert read(odd, "log.jsonl", state='it\'s "odd"')[0].states == (7,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines({}, None, {"reward": None}), "line 3: the reward is missing"),
        (lines({"reward": [1, 2]}), "line 1: a row that holds an episode needs lists"),
        (lines({}, {"state": None}), "line 2: the state is missing"),
        (lines({}, {"state": [float("nan")]}), "line 2: the state is or holds NaN"),
        (lines({"state": {"x": 1}}, {"state": {"y": 1}}), r"line 2: the state has the keys \['y'"),
        (lines({}) + '{"note": 1}\n', "line 2: the reward is missing"),
        (lines({}, None) + '{"episode": 1,\n' + lines({}), "line 3: expected a whole JSON object"),
        (lines(*[{}] * 30_000, {"truncated": True}), "line 30001: episode 1 is marked as cut"),
        ("7\n", "line 1: expected a whole JSON object"),
    ],
    ids=range(9),
)
def test_a_fault_in_json_lines_is_named_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "log.jsonl")
