"""Casino Blackjack as a task: exact values, the compiled shoe, and control."""

import math
import pickle
from concurrent.futures import Executor, Future
from itertools import groupby

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_holds, z_for
from toolz import pipe

import mcpure as mc
from mcpure.envs import casino
from mcpure.envs.casino import HI_LO, Casino, Rules

INFINITE = Casino(Rules(decks=None))
SMALL = Rules(decks=1, cut=30, split_hands=2, surrender=True)
LIBERAL = Rules(decks=2, peek=False, split_hands=3, resplit_aces=True)


@pytest.mark.parametrize(
    ("change", "optimum"),
    [
        ({"dealer_hits_soft_17": True}, -0.007310958),
        ({"surrender": True}, -0.004262232),
        ({"peek": False}, -0.006252640),
        ({"double_after_split": False}, -0.006525383),
        ({"split_hands": 2}, -0.005703880),
        ({"resplit_aces": True}, -0.004346922),
        ({"hit_split_aces": True}, -0.003207514),
        ({}, -0.005117336),
    ],
)
def test_exact_values_match_the_published_ones(change, optimum):
    solution = mc.exact.solve(Casino(Rules(decks=None, **change)))
    assert solution.episode_return == pytest.approx(optimum, abs=1e-9)


@pytest.mark.parametrize("rules", [Rules(), SMALL, LIBERAL], ids=repr)
def test_basic_strategy_is_optimal_for_an_infinite_deck(rules):
    rules = evolve(rules, decks=None, cut=0)
    assert mc.exact.regret(Casino(rules), casino.basic_strategy(rules)) == 0


def test_a_shoe_has_no_exact_values():
    with pytest.raises(ValueError, match="need an infinite deck"):
        mc.exact.solve(Casino())


def eager_to_split(state):
    weights = {action: 20 if action == casino.SPLIT else 1 for action in state.actions}
    return {action: weight / sum(weights.values()) for action, weight in weights.items()}


def by_hand(rules, cards, episode):
    deal = casino.deal(rules, cards=cards)
    for action in episode.actions:
        deal = deal if action == casino.DEAL else deal.step(action)
    return deal


def always_splitting(state):
    return (
        casino.SPLIT if casino.SPLIT in state.actions else state.actions[state.player_sum % 2 - 1]
    )


@pytest.fixture(
    scope="module",
    params=[
        (Rules(), eager_to_split),
        (Rules(decks=None), always_splitting),
        (SMALL, always_splitting),
        (LIBERAL, eager_to_split),
    ],
)
def stream(request):
    rules, policy = request.param
    return mc.play(policy, episodes=150)(Casino(rules))


@settings(max_examples=4)
@given(seed=st.integers(0, 10**9))
def test_a_compiled_round_equals_the_one_dealt_by_hand(stream, seed):
    rules, episodes = stream.task.game.rules, list(evolve(stream, seed=seed))
    shoes = [list(shoe) for _, shoe in groupby(episodes, lambda episode: episode.group)]
    for number, shoe in enumerate(shoes if rules.decks else [episodes[:30]]):
        cards = left = (stream.sampler.cards(seed, number) + 1).tolist()
        for episode in shoe:
            assert len(cards) - len(left) < rules.cut or not rules.decks
            deal = by_hand(rules, left, episode)
            assert list(map(tuple, deal.episode)) == list(map(tuple, episode))
            left = deal.shoe
        assert len(cards) - len(left) >= rules.cut or shoe is shoes[-1]


def test_the_count_is_of_the_cards_seen_and_so_waits_for_the_hole_card():
    stream, tags = mc.play(mc.uniform, episodes=400)(Casino(SMALL, HI_LO)), dict(HI_LO.tags)

    def true_count(seen):
        running = sum(tags.get(card, 0) for card in seen)
        return max(-10, min(running * 52 // (52 - len(seen)), 10))

    for number, (_, shoe) in enumerate(groupby(stream, lambda episode: episode.group)):
        cards, gone = (stream.sampler.cards(0, number) + 1).tolist(), 0
        for first, *steps in shoe:
            assert (first.action, first.state.true_count) == ("deal", true_count(cards[:gone]))
            deal = casino.deal(SMALL, cards=cards[gone:])
            for step in steps:
                seen = cards[: gone + 3] + cards[gone + 4 : 52 - len(deal.shoe)]
                assert step.state == deal.state._replace(true_count=true_count(seen))
                deal = deal.step(step.action)
            gone = 52 - len(deal.shoe)


def test_split_hands_share_one_dealer():
    rounds = mc.play(casino.basic_strategy(INFINITE.rules), episodes=2e7)(INFINITE)
    returns = mc.return_distribution()(rounds)
    assert_holds({0: returns.episode_return}, {0: -0.005117336})
    # With a dealer for each hand, the deviation would be 1.133.
    fourth = returns.probabilities @ returns.values**4
    stderr = math.sqrt((fourth - returns.std**4) / returns.episodes) / (2 * returns.std)
    assert returns.std == pytest.approx(1.153752, abs=z_for(1) * stderr)


@pytest.mark.parametrize("fold", [mc.first_visit(), mc.every_visit()])
def test_sampled_values_match_exact_ones_in_every_state(fold):
    game = Casino(evolve(SMALL, decks=None, cut=0))
    values = pipe(game, mc.play(eager_to_split, episodes=1e6), fold)
    exact = mc.exact.of(values)
    assert_holds(values.v, exact.v)
    assert_holds(values.q, exact.q)


@pytest.mark.parametrize("policy", [eager_to_split, always_splitting])
@pytest.mark.parametrize("count", [None, HI_LO])
def test_skipping_the_steps_changes_no_return(count, policy):
    rounds = mc.play(policy, episodes=100_000)(Casino(evolve(SMALL, cut=52), count))
    whole, by_step = (
        f(rounds).episode_return for f in (mc.return_distribution(), mc.first_visit())
    )
    assert (whole.mean, whole.stderr) == pytest.approx((by_step.mean, by_step.stderr), rel=1e-9)
    assert whole.effective < 20_000  # Shoes, of about nine rounds.


def test_a_round_does_not_depend_on_how_many_are_played():
    few, more = (mc.play(mc.uniform, episodes=n, seed=3)(Casino(SMALL)) for n in (500, 3000))
    assert list(few) == list(few) == list(more)[:500]


def test_workers_resuming_and_storing_change_no_bit(tmp_path):
    game, chart = Casino(SMALL, HI_LO), casino.basic_strategy(evolve(SMALL, decks=None, cut=0))
    fold, span = casino.returns_by_count, mc.play(chart, episodes=1)(game).sampler.span
    part, rounds = (mc.play(chart, episodes=span + more)(game) for more in (1000, 100_000))
    whole = fold(workers=2)(rounds)
    pipe(part, fold(), mc.save(tmp_path / "part.mcpure"))
    assert fold(resume=mc.load(tmp_path / "part.mcpure"))(rounds) == whole
    other = pipe(game, mc.play(chart, episodes=1000, seed=1), fold())
    assert whole.merge(other).episodes == whole.episodes + 1000
    with pytest.raises(ValueError, match="share episodes"):
        other.merge(other)


class Pickling(Executor):
    """Sends jobs and results through pickle, as a cluster does."""

    def submit(self, *call):
        function, *arguments = pickle.loads(pickle.dumps(call))
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


@pytest.mark.parametrize("fold", [mc.first_visit, mc.return_distribution, casino.returns_by_count])
def test_a_shoe_travels_to_a_worker(fold):
    rounds = mc.play(lambda state: state.actions[0], episodes=5000)(Casino(SMALL, HI_LO))
    assert fold(executor=Pickling())(rounds) == fold()(rounds)


def test_values_by_state_are_stored_whole(tmp_path):
    values = pipe(Casino(SMALL, HI_LO), mc.play(mc.uniform, episodes=1000), mc.first_visit())
    mc.save(tmp_path / "values.mcpure")(values)
    assert dict(mc.load(tmp_path / "values.mcpure").v) == dict(values.v)


def test_the_table_is_sampled_as_the_game_is():
    game = Casino(evolve(SMALL, decks=None, cut=0))
    play = mc.play(eager_to_split, episodes=200)
    assert list(play(mc.tabulate(game))) == list(play(game))


def test_rounds_go_to_a_log_and_on_to_an_off_policy_estimate(tmp_path):
    rules = evolve(SMALL, decks=None, cut=0)
    rounds, chart = (
        mc.play(mc.uniform, episodes=30_000)(Casino(rules)),
        casino.basic_strategy(rules),
    )
    mc.write_episodes(tmp_path / "rounds.csv")(rounds)
    truth = mc.exact.evaluate(Casino(rules), chart).episode_return
    logged = mc.off_policy(chart)(mc.read_episodes(tmp_path / "rounds.csv")).episode_return
    assert_holds({0: logged}, {0: truth})
    assert mc.off_policy(chart)(rounds).episode_return.mean == pytest.approx(logged.mean)


def test_two_charts_are_compared_on_the_same_cards():
    game = Casino(evolve(SMALL, decks=None, cut=0))
    best = casino.basic_strategy(game.rules)
    timid = casino.Chart({**best.plays, casino.Cell("hard", 11, 6): (casino.HIT,)})
    gain = mc.compare(best, timid, episodes=200_000)(game)
    assert_holds({0: gain}, {0: mc.exact.regret(game, timid)})
    assert gain.stderr < 0.0005  # On different cards it would be 0.0036.


def test_a_policys_fault_is_raised_only_where_it_is_reached():
    def timid(state):
        if state.from_split:
            raise KeyError(state)
        return state.actions[0]

    assert len(list(mc.play(timid, episodes=10)(Casino(SMALL)))) == 10
    with pytest.raises(ValueError, match="illegal action 'stick'"):
        mc.play(lambda state: casino.STICK, episodes=10)(Casino(SMALL))


def test_control_learns_the_game():
    game = Casino(evolve(SMALL, decks=None, cut=0))
    run = pipe(game, mc.control(episodes=3e6))
    assert mc.exact.regret(game, run.policy) < 0.002  # Random play loses 0.6.


def test_control_on_a_shoe_resumes_in_the_middle_of_it():
    def learn(episodes, resume=None):
        stage = mc.control(mc.EpsilonGreedy(0.3), episodes=episodes, resume=resume)
        return stage(Casino(evolve(SMALL, cut=52), HI_LO))

    part = learn(1003)
    assert part.learner_state.random_state is not None
    assert learn(3000, part) == learn(3000)
    with pytest.raises(ValueError, match="cannot start at chosen pairs"):
        mc.control(mc.ExploringStarts(), episodes=10)(Casino(SMALL))
