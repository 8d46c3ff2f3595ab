import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcpure as mc
from mcpure.core.geometry import crossed
from mcpure.envs import racetrack
from mcpure.envs.racetrack import BEND, CHICANE, Car, Racetrack, Track, read_track
from mcpure.envs.track_text import MAX_SQUARES

SMALL = "#...F\n#...F\n#..##\n#SS##\n"


def test_the_change_fails_with_the_probability_of_the_noise():
    outcomes = Racetrack(BEND).step((20, 3, 2, 1), (1, -1))
    assert outcomes == {(-1, (17, 3, 3, 0)): 0.9, (-1, (18, 4, 2, 1)): 0.1}


def test_a_path_ends_at_the_finish_even_if_it_would_go_on_off_the_map():
    assert Racetrack(Track(SMALL), noise=0).step((1, 2, 0, 4), (0, 0)) == {(-1, mc.END): 1}


def test_a_car_cannot_jump_a_wall_to_the_finish():
    track = Track("....F\n.#.#F\nS.S##")
    restart = {(-1, Car(2, 0)): 0.5, (-1, Car(2, 2)): 0.5}
    assert Racetrack(track, noise=0).step((1, 0, 0, 4), (0, 0)) == restart


@pytest.mark.parametrize("track", [BEND, CHICANE])
def test_speeds_are_from_0_to_4_and_a_car_rests_only_on_the_start_line(track):
    index = mc.tabulate(Racetrack(track)).index
    assert {car.up for car in index.states} == {car.right for car in index.states} == {*range(5)}
    for car, (up, right) in index.pairs():
        assert track.at(car.row, car.column) in ".S"
        assert car.up + up or car.right + right or track.at(car.row, car.column) == "S"


def test_an_illegal_action_is_refused():
    with pytest.raises(ValueError, match=r"\(-1, 0\) is not legal"):
        Racetrack(BEND).step((20, 3, 1, 0), (-1, 0))


@pytest.mark.parametrize("up", range(5))
@pytest.mark.parametrize("right", range(5))
def test_the_squares_crossed_are_those_of_a_finely_sampled_line(up, right):
    along = (np.arange(2400) + 0.5) / 2400
    squares = dict.fromkeys((round(t * up), round(t * right)) for t in along.tolist())
    assert crossed(up, right) == tuple(squares)[1:]


def test_the_optimum_on_a_straight_is_as_worked_out_by_hand():
    straight = Track("S" + "." * 13 + "F")  # 1 + 2 + 3 + 4 + 4 squares.
    assert mc.exact.solve(Racetrack(straight, noise=0)).episode_return == pytest.approx(-5)
    waiting = mc.exact.solve(Racetrack(Track("SF"), noise=0.2))
    assert waiting.episode_return == pytest.approx(-1 / 0.8)


def test_control_comes_within_a_tenth_of_the_optimum():
    race = Racetrack(Track("#.....F\n......F\n....###\n...####\n...####\nSSS####"))
    learner = mc.EpsilonGreedy(mc.Linear(0.3, 0, 200_000), step_size=0.01)
    policy = mc.control(learner, episodes=200_000)(race).policy.otherwise(mc.uniform)
    assert mc.exact.regret(race, policy) < 0.1 * -mc.exact.solve(race).episode_return


def test_the_layout_is_the_map():
    table = mc.tabulate(Racetrack(Track(SMALL)))
    drawn = [["."] * 5 for _ in range(4)]
    for square in table.drawing.squares:
        drawn[square.row][square.column] = {"wall": "#", "start": "S", "goal": "F"}[square.kind]
    assert ["".join(row) for row in drawn] == SMALL.split()
    places = {place.state: (place.row, place.column) for place in table.drawing.places}
    assert places == {car: car[:2] for car in table.index.states}


@pytest.mark.parametrize("race", [Racetrack(CHICANE), Racetrack(Track(SMALL), noise=0.25)])
def test_a_racetrack_prints_as_code_and_pickles(race):
    assert eval(repr(race), vars(racetrack)) == race == pickle.loads(pickle.dumps(race))


def test_equal_tracks_keep_their_own_names():
    mc.tabulate(Racetrack(Track(SMALL, name="first")))
    assert mc.tabulate(Racetrack(Track(SMALL, name="second"))).name == "Racetrack(second)"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SMALL,
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\r"),
        "\n \n" + SMALL.replace("\n", "\n\n"),
        SMALL.replace("\n", " \t\n"),
        SMALL.lower(),
        SMALL.rstrip(),
        "  " + SMALL.replace("\n", "\n  "),
    ],
)
def test_a_file_as_people_save_it_is_the_same_track(saved, tmp_path):
    (tmp_path / "track.txt").write_bytes(saved.encode())
    assert read_track(tmp_path / "track.txt") == Track(saved) == Track(SMALL)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n  ..F\n  So#", "line 3, column 4: found 'o'.*legend={'o': 'road'}"),
        (b"..F\n S#", "line 2, column 1: found ' '"),
        (b"..F\n\nS.", "line 3, column 3: this row has 2 squares and the first has 3"),
        (b"..F", "no start line"),
        (b"", "is empty"),
        (b"S..", "no finish line"),
        (b"1,1,3\n2,0,0", "line 1, column 1: found '1'.*legend="),
        (b"113\n200\n200", "line 3, column 1: found '2'.*legend="),
        (b"2 3\n1 1 3\n2 0 0", "line 2, column 1: found '1'.*legend="),
        (b"X G\nS X", "line 1, column 2: found ' '"),
        (b"2,4\n. .F\nS###", "line 2, column 2: found ' '"),
        (b"3,3\n..F\nS##", "size, 3 by 3, but has 2 rows of 3"),
        (b"3\n2\nX G\nS", "line 4, column 2: this row has 1 squares"),
        (b".,,F\nS,#,#", "line 1, column 2: found ''"),
        (SMALL.encode("utf-16"), "save the file as UTF-8"),
        pytest.param(b"S" + b"." * MAX_SQUARES + b"F", "not 40,002", id="large"),
        pytest.param(b"." * 2_000_000, "at most 40,000 squares", id="huge"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(content, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad.txt: .*{message}"):
        read_track(tmp_path / "bad.txt")


DIGITS = {"0": "wall", "1": "road", "2": "start", "3": "finish"}


def written(marks, between=""):
    meaning = dict(zip("#.SF", marks, strict=True))
    return "".join(between.join(map(meaning.get, row)) + "\n" for row in SMALL.split())


@pytest.mark.parametrize("size", ["", "4,5\n", "5\n4\n", "4 5\r\n\r\n", "4x5\n", "4;5;;;\n"])
@pytest.mark.parametrize(
    ("text", "legend"),
    [
        (SMALL, None),
        (written("X.SG"), None),
        (written("#.SF", " "), None),
        (written("#.SF", "\t"), None),
        (written(['"#"', '"."', '"S"', '"F"'], ","), None),
        (written("0123"), DIGITS),
        (written("01sf"), {0: "wall", 1: "road"}),
        (written("0123", ", "), DIGITS),
        (written("0123", ";").replace("\n", ";\n;;;;\n"), DIGITS),
        (written([f"{n:.18e}" for n in range(4)], " "), DIGITS),
        (written(["-1.0", "0.0", "2.0", "3.0"], ","), DIGITS | {-1: "wall", "0": "road"}),
        (written("#O-+"), {"O": "road", "-": "start", "+": "finish"}),
        (written("# SF"), {" ": "road"}),
        (written(".#SF"), {".": "wall", "#": "road"}),
    ],
)
def test_every_form_of_a_file_is_the_same_track(size, text, legend, tmp_path):
    (tmp_path / "track").write_bytes((size + text).encode())
    assert read_track(tmp_path / "track", legend) == Track(SMALL)


def test_after_its_size_a_track_without_dots_has_spaces_for_road():
    assert Track("3\n4\nX G\n   \n X \nS  \n\n \n").rows == ("#.F", "...", ".#.", "S..")


def test_the_first_rows_of_a_narrow_track_are_not_its_size(tmp_path):
    for text in ("2,3\n1,1\n1,1\n1,1\n", "23\n11\n11\n11\n"):
        (tmp_path / "track").write_text(text)
        assert read_track(tmp_path / "track", DIGITS).rows == ("SF", "..", "..", "..")


def test_a_track_from_a_file_prints_as_code(tmp_path):
    (tmp_path / "it's.csv").write_text(written("0123", ","))
    race = Racetrack(read_track(tmp_path / "it's.csv", legend=DIGITS), speeds=(-1, 2))
    assert eval(repr(race), vars(racetrack)) == race


def test_a_track_that_turns_back_needs_negative_speeds():
    hairpin = Track(".....\n.###.\nS###F")
    with pytest.raises(ValueError, match=r"no road .* give speeds=\(-4, 4\)"):
        Racetrack(hairpin)
    # Up 1, up and right 1, right 1 twice, down and right 1, down 1.
    race = Racetrack(hairpin, noise=0, speeds=(-1, 1))
    assert mc.exact.solve(race).episode_return == pytest.approx(-6)


def test_a_track_turned_round_is_the_same_race_at_opposite_speeds():
    turned = Racetrack(Track(SMALL.strip()[::-1]), speeds=(-4, 0))
    best = mc.exact.solve(Racetrack(Track(SMALL))).episode_return
    assert mc.exact.solve(turned).episode_return == pytest.approx(best)


def test_bad_arguments_get_advice():
    with pytest.raises(ValueError, match="expected wall, road, start or finish"):
        read_track(__file__, legend={"0": "grass"})
    for speeds in (4, (1, 4), (0, 2.5), (0, 1, 2)):
        with pytest.raises(ValueError, match="lowest and the highest"):
            Racetrack(BEND, speeds=speeds)
    with pytest.raises(TypeError, match="read_track"):
        Racetrack("track.txt")
    with pytest.raises(ValueError, match="never move"):
        Racetrack(BEND, noise=1)


@given(st.text() | st.text('#.SFsf12,;" \t\r\n\ufeff\x0c'))
def test_any_text_is_a_track_or_a_clear_error(text):
    try:
        track = Track(text)
    except ValueError as error:
        assert str(error).startswith(("line ", "the track "))
    else:
        assert track.text.count("S") == text.upper().count("S")


@settings(deadline=None, max_examples=40)
@given(
    st.lists(st.text("#..", min_size=4, max_size=4), min_size=1, max_size=4),
    st.sampled_from([(0, 4), (-2, 2)]),
)
def test_every_race_that_is_accepted_can_be_finished(middle, speeds):
    try:
        race = Racetrack(Track("\n".join(["##FF", *middle, "SS##"])), speeds=speeds)
    except ValueError as error:
        assert "no road" in str(error)
    else:
        assert -np.inf < mc.exact.solve(race).episode_return <= -1
