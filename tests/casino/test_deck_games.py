"""Games dealt from a shoe, other than Blackjack."""

from collections import Counter
from itertools import groupby, permutations

import pytest
from attrs import frozen
from oracle import assert_holds
from scipy.stats import chisquare
from toolz import pipe

import mcpure as mc
from mcpure.core.deck_game import Choose, Count, Dealing, End

DRAW, FACE_DOWN, PEEK, TURN_OVER = Dealing


@frozen
class Scripted(mc.DeckGame):
    """The position is all that has happened, and the script gives the turn after each length."""

    shoe: mc.Shoe
    script: tuple

    def start(self):
        return ()

    def turn(self, past):
        turn = self.script[len(past)]
        return turn(past) if callable(turn) else turn

    def after_card(self, past, card):
        return (*past, card)

    after_action = after_card


def showing(cards, **shoe):
    """Three cards, which the agent then sees."""
    script = DRAW, DRAW, DRAW, lambda past: Choose(past, ["ok"]), End()
    return Scripted(mc.Shoe(cards, **shoe), script)


def shoes_of(game, episodes):
    rounds = mc.play(mc.uniform, episodes=episodes)(game)
    return [[e[-1].state for e in shoe] for _, shoe in groupby(rounds, lambda e: e.group)][:-1]


def test_every_order_of_the_cards_is_equally_likely():
    seen = Counter(sum(shoe, ()) for shoe in shoes_of(showing("abcdef", cut=4), 30_000))
    assert set(seen) == set(permutations("abcdef")) and chisquare(list(seen.values())).pvalue > 1e-4


def test_a_shoe_that_runs_out_finishes_its_round_from_the_discards():
    shoes = shoes_of(showing("abcd", cut=4), 6000)
    for first, (last, *again) in shoes:
        assert {*first, last} == set("abcd") and len({*again} & {*first}) == 2
    places = Counter(tuple(map(first.index, second[1:])) for first, second in shoes)
    assert len(places) == 6 and chisquare(list(places.values())).pvalue > 1e-4


def test_discards_that_are_dealt_again_are_counted_afresh():
    tags = {"a": 2, "b": 1, "c": -1, "d": -2}
    game = showing("abcd", cut=4, count=Count(tags, per=1))
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=2000)(game)
    played = {state for shoe in shoes_of(game, 2000) for state in shoe}
    learned = {state for state, action in run.q if action == "ok"}
    assert played == learned == {(p, sum(map(tags.get, p))) for p in permutations("abcd", 3)}


def test_unbalanced_tags_are_centred():
    game = showing("aaabbbbbb", cut=2, count=Count({"a": 1}, per=6))
    for ((cards, count),) in shoes_of(game, 200):
        assert count == cards.count("a") - 1


def test_a_round_that_needs_more_than_the_shoe_is_refused():
    for stage in (mc.play(mc.uniform, episodes=5), mc.control(mc.EpsilonGreedy(0.1), episodes=5)):
        with pytest.raises(ValueError, match="more cards than the whole shoe"):
            list(stage(showing("ab")))


def guessing(**shoe):
    """The dealer says whether a hidden card is a 1, and the agent wins 1 by naming it."""

    class Guessing(Scripted):
        def after_card(self, past, card):
            return (*past, card == 1 if len(past) == 1 else card)

    script = (
        FACE_DOWN, PEEK, lambda past: Choose(past[1], [1, 2, 3]), TURN_OVER,
        lambda past: End(float(past[2] == past[3])),
    )  # fmt: skip
    return Guessing(mc.Shoe({1: 2, 2: 1, 3: 3}, **shoe), script)


def test_a_peek_narrows_down_the_hidden_card():
    game = guessing(infinite=True)
    exact = mc.exact.solve(game)
    assert exact.policy == mc.Policy({True: 1, False: 3})
    assert (exact.q[False, 3], exact.episode_return) == pytest.approx((3 / 4, 5 / 6))
    for shoe in ({"infinite": True}, {"cut": 0}, {"cut": 6}):
        values = pipe(guessing(**shoe), mc.play(mc.uniform, episodes=1e5), mc.first_visit())
        assert_holds(values.q, exact.q)


@pytest.mark.parametrize("learner", [mc.ExploringStarts(), mc.OffPolicy(mc.uniform)], ids=repr)
def test_learners_find_the_values(learner):
    game = guessing(infinite=True)
    run, exact = mc.control(learner, episodes=60_000)(game), mc.exact.solve(game)
    assert {pair: q.mean for pair, q in run.q.items()} == pytest.approx(dict(exact.q), abs=0.025)


def test_a_learner_by_step_sees_each_reward_and_the_state_that_follows():
    script = DRAW, Choose("first", ["on"]), Choose("last", [1, 2]), lambda past: End(past[2])
    learner = mc.QLearning(0.5, step_size=1.0)
    run = mc.control(learner, episodes=100, gamma=0.5)(Scripted(mc.Shoe("ab"), script))
    expected = {("first", "on"): 1, ("last", 1): 1, ("last", 2): 2}
    assert {pair: float(q) for pair, q in run.q.items()} == expected


def test_a_bet_that_later_decisions_affect_is_sampled_but_has_no_table():
    class Betting(Scripted):
        def bets(self, past):
            return past[:1]

        def payoff(self, bet, result):
            return float(bet == result)

    script = Choose("bet", "xy"), DRAW, Choose("call", "xy"), lambda past: End(0, past[2])
    game = Betting(mc.Shoe("a", infinite=True), script)
    for episode in mc.play(mc.uniform, episodes=20)(game):
        assert episode.rewards == (len(set(episode.actions)) == 1, 0)
    with pytest.raises(ValueError, match="depends on later decisions"):
        mc.exact.solve(game)


OK = Choose("s", ["ok"])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ((DRAW, End()), "before any decision"),
        ((OK, End()), "without a card"),
        ((FACE_DOWN, OK, End()), "ends with a card face down"),
        ((FACE_DOWN, FACE_DOWN), "already face down"),
        ((DRAW, PEEK), "no card is face down"),
        ((DRAW, "stop"), "turn\\(\\) gives"),
        ((DRAW, lambda past: Choose("s", []), End()), "no legal action"),
        ((DRAW, lambda past: Choose("s", past), End()), "same legal actions"),
        ((DRAW, lambda past: Choose(list(past), ["ok"])), "must be hashable; use tuples"),
        ((DRAW, OK, End(float("inf"))), "a reward must be"),
    ],
)
def test_faulty_games_are_refused(script, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mc.play(mc.uniform, episodes=1)(Scripted(mc.Shoe("ab"), script))


def test_cards_that_are_not_in_a_shoe_are_refused():
    for stage in (mc.exact.solve, mc.play(mc.uniform, episodes=1)):
        with pytest.raises(TypeError, match=r"must be an mc\.Shoe"):
            stage(Scripted({"a": 2}, (DRAW, OK, End())))


def test_a_game_that_can_loop_is_refused():
    class Looping(Scripted):
        def key(self, past):
            return len(past) % 2

    with pytest.raises(ValueError, match="earlier position"):
        mc.play(mc.uniform, episodes=1)(Looping(mc.Shoe("ab"), (DRAW, OK)))


@pytest.mark.parametrize(
    ("shoe", "message"),
    [
        ({"cards": []}, "from 1 to 10,000 cards"),
        ({"cards": range(61)}, "at most 60 kinds"),
        ({"cards": {"a": -1}}, "the number of cards 'a'"),
        ({"cards": "ab", "cut": 3}, "past the end"),
        ({"cards": "ab", "cut": 1, "infinite": True}, "no cut"),
    ],
)
def test_impossible_shoes_are_refused(shoe, message):
    with pytest.raises(ValueError, match=message):
        mc.Shoe(**shoe)
