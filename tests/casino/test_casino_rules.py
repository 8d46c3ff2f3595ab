"""The rules of casino Blackjack, dealt by hand."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpure.envs import casino
from mcpure.envs.cards import RANKS, Hand
from mcpure.envs.casino import DECLINE, DOUBLE, HIT, INSURE, SPLIT, STICK, SURRENDER, Rules

any_rules = st.builds(
    Rules,
    dealer_hits_soft_17=st.booleans(),
    peek=st.booleans(),
    natural_payout=st.sampled_from([0, 1, 1.2, 1.5, 2]),
    surrender=st.booleans(),
    double_after_split=st.booleans(),
    split_hands=st.integers(1, 4),
    resplit_aces=st.booleans(),
    hit_split_aces=st.booleans(),
)


@st.composite
def rounds(draw):
    """The cards, and each `Deal` in turn. Shoes of few ranks make for many splits."""
    ranks = draw(st.lists(st.sampled_from(RANKS), min_size=1, max_size=5))
    random = draw(st.randoms(use_true_random=True))
    cards = random.choices(ranks, k=120)
    deals = [casino.deal(draw(any_rules), cards=cards)]
    while not deals[-1].over:
        actions = deals[-1].state.actions
        deals.append(deals[-1].step(random.choice(actions + (SPLIT,) * (SPLIT in actions))))
    return cards, deals


@given(rounds())
def test_cards_are_conserved(played):
    cards, (*_, last) = played
    held = [card for bet in last.table.bets for card in bet.hand.cards]
    assert Counter([*held, *last.table.dealer.cards, *last.shoe]) == Counter(cards)
    assert list(last.shoe) == cards[len(cards) - len(last.shoe) :]


@given(rounds())
def test_pay_outs_stay_within_the_stakes(played):
    last = played[1][-1]
    taken = Counter(last.episode.actions)
    stakes, insurance = 1 + taken[SPLIT] + taken[DOUBLE], taken[INSURE] / 2
    most = max(stakes, last.rules.natural_payout if stakes == 1 else 0)
    assert -stakes - insurance <= last.reward <= max(most - insurance, 2 * insurance)
    assert sum(bet.stake for bet in last.table.bets) == stakes + insurance


@given(rounds())
def test_only_legal_actions_are_offered(played):
    cards, deals = played
    rules, taken = deals[0].rules, deals[-1].episode.actions
    natural = Hand(cards[0:3:2]).natural or (rules.peek and Hand(cards[1:4:2]).natural)
    for step, deal in enumerate(deals[:-1]):
        offered, hand, splits = set(deal.state.actions), deal.table.hand, taken[:step].count(SPLIT)
        if step == 0 and cards[1].rank == 1:
            assert offered == {DECLINE, INSURE}
            continue
        if natural:
            assert offered == {STICK}
            continue
        two, aces = len(hand.cards) == 2, splits > 0 and cards[0].rank == 1
        assert hand.total < 21 and STICK in offered and len(offered) > 1
        assert (HIT in offered) == (not aces or rules.hit_split_aces)
        assert (DOUBLE in offered) == (
            two and not aces and (not splits or rules.double_after_split)
        )
        assert (SURRENDER in offered) == (two and not splits and rules.surrender)
        pair = two and len({card.value for card in hand.cards}) == 1
        room = splits + 2 <= rules.split_hands and (not aces or rules.resplit_aces)
        assert (SPLIT in offered) == (pair and room)


@given(rounds())
def test_the_dealer_draws_by_the_rule_and_only_against_a_live_hand(played):
    last = played[1][-1]
    cards, live = last.table.dealer.cards, any(bet.live for bet in last.table.bets)
    for count in range(2, len(cards) + 1):
        hand = Hand(cards[:count])
        stands = hand.total >= 17 + (hand.usable_ace and last.rules.dealer_hits_soft_17)
        assert (stands or not live) == (count == len(cards))


NO_PEEK = Rules(peek=False, surrender=True)


@pytest.mark.parametrize(
    ("rules", "cards", "actions", "rewards"),
    [
        (Rules(), [1, 7, 13, 4], [STICK], [1.5]),
        (Rules(natural_payout=1.2), [1, 7, 13, 4], [STICK], [1.2]),
        (Rules(), [1, 10, 10, 1], [STICK], [0]),
        (Rules(), [1, 1, 10, 10], [INSURE, STICK], [1, 0]),
        (Rules(), [1, 1, 10, 9], [INSURE, STICK], [-0.5, 1.5]),
        (Rules(), [9, 1, 9, 12], [INSURE, STICK], [1, -1]),
        (Rules(), [10, 1, 9, 6], [DECLINE, STICK], [0, 1]),
        (Rules(dealer_hits_soft_17=True), [10, 1, 9, 6, 3], [DECLINE, STICK], [0, -1]),
        (Rules(), [5, 6, 6, 10, 10, 5], [DOUBLE], [0]),
        (Rules(), [10, 6, 6, 10, 10], [HIT], [-1]),
        (Rules(surrender=True), [10, 10, 6, 9], [SURRENDER], [-0.5]),
        (NO_PEEK, [10, 10, 6, 1], [SURRENDER], [-1]),
        (NO_PEEK, [5, 10, 6, 1, 10], [DOUBLE], [-2]),
        (NO_PEEK, [8, 10, 8, 1, 3, 10, 10], [SPLIT, DOUBLE, STICK], [0, -2, -1]),
        (Rules(), [1, 6, 1, 10, 10, 1, 10], [SPLIT], [2]),  # 21 on split aces is no natural.
        (Rules(), [1, 6, 1, 10, 10, 10, 5], [SPLIT], [0]),
        (Rules(resplit_aces=True), [1, 9, 1, 10, 1, 9, 8, 7], [SPLIT, SPLIT], [0, 0]),
        (Rules(), [11, 6, 12, 10, 2, 10, 9, 10], [SPLIT, HIT, STICK], [0, -1, 1]),
    ],
)
def test_known_rounds(rules, cards, actions, rewards):
    deal = casino.deal(rules, cards=cards)
    for action in actions:
        deal = deal.step(action)
    assert deal.episode.rewards == tuple(rewards) and deal.shoe == ()


def test_a_deal_refuses_what_cannot_be_done():
    deal = casino.deal(cards=[10, 6, 7, 10])
    with pytest.raises(ValueError, match="'split' is not legal"):
        deal.step(SPLIT)
    with pytest.raises(ValueError, match="more cards"):
        deal.step(HIT)
    with pytest.raises(ValueError, match="more cards"):
        casino.deal(cards=[10, 6, 7])
    with pytest.raises(ValueError, match="not over"):
        _ = deal.episode
    with pytest.raises(ValueError, match="is over"):
        casino.deal(cards=[10, 7, 7, 10]).step(STICK).step(STICK)


@pytest.mark.parametrize("decks", [1, None])
def test_playing_a_round_repeats_and_tells_its_story(decks):
    def first(state):
        return state.actions[-1]

    deal = casino.play_round(first, Rules(decks=decks), seed=5)
    assert deal == casino.play_round(first, Rules(decks=decks), seed=5)
    assert str(deal).startswith("Player is dealt") and str(deal).endswith(f"{deal.reward:+g}")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"decks": 0}, "decks must be from 1 to 8"),
        ({"decks": 9}, "decks must be from 1 to 8"),
        ({"decks": 1.5}, "decks must be a whole number"),
        ({"decks": "6"}, "decks must be a number"),
        ({"decks": 1, "cut": 53}, "past the end of the shoe, which has 52"),
        ({"cut": -1}, "cut must be a whole number"),
        ({"cut": 0.75}, "cut must be a whole number"),
        ({"decks": None, "cut": 100}, "infinite deck has no cut"),
        ({"natural_payout": -1}, "natural_payout must be from 0"),
        ({"natural_payout": float("nan")}, "natural_payout"),
        ({"split_hands": 0}, "split_hands must be from 1 to 4"),
        ({"peek": "no"}, "peek must be True or False"),
    ],
)
def test_impossible_rules_are_refused(rules, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Rules(**rules)


def test_impossible_counts_are_refused():
    with pytest.raises(ValueError, match="infinite deck"):
        casino.Casino(Rules(decks=None), casino.HI_LO)
    with pytest.raises(ValueError, match="a tag for 11"):
        casino.Casino(Rules(), casino.Count({11: -1, 5: 1}))
    with pytest.raises(ValueError, match="not 0"):
        casino.Count({5: 0})
    with pytest.raises(TypeError, match="Count"):
        casino.Casino(Rules(), {5: 1})
    with pytest.raises(TypeError, match="Rules"):
        casino.Casino(6)
