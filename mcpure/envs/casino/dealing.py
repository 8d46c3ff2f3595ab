"""One round, card by card."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from attrs import evolve, frozen

from mcpure.core import checks
from mcpure.core.deck_game import Choose, Dealing, End
from mcpure.core.distribution import Distribution
from mcpure.core.episode import Episode, Transition
from mcpure.core.policy import AnyPolicy, as_policy, choices
from mcpure.envs.cards import RANKS, Card, Hand
from mcpure.envs.casino.game import expect_rules
from mcpure.envs.casino.round import Round, after_action, after_card, turn
from mcpure.envs.casino.rules import Rules, State, payoff

_LONGEST_ROUND = 100


@frozen(repr=False)
class Deal:
    """A round in play. `step` gives the next `Deal`, and printing one tells its story.

    >>> deal(cards=[8, 6, 8, 10, 3, 10, 9, 7]).step("split").step("double").step("stick")
    Player is dealt Hand(8 8: hard 16); dealer shows 6
    Player: split
    Player draws: Hand(8 3: hard 11)
    Player: double
    Player draws: Hand(8 3 10: hard 21)
    Player draws: Hand(8 9: hard 17)
    Player: stick
    Dealer turns over Hand(6 10: hard 16)
    Dealer draws: Hand(6 10 7: bust 23)
    Reward +3
    """

    rules: Rules
    shoe: tuple[Card, ...]
    """The cards still to come."""
    table: Round = Round()
    hole_card: Card | None = None
    story: tuple[str, ...] = ()
    decisions: tuple[tuple[State, str, int], ...] = ()
    """Each state, the action taken, and how many bets had been made before it."""

    @property
    def over(self) -> bool:
        return isinstance(turn(self.rules, self.table), End)

    @property
    def state(self) -> State:
        """What the player sees."""
        due = turn(self.rules, self.table)
        if not isinstance(due, Choose):
            raise ValueError("the round is over, so it takes no more steps; deal a new one")
        assert isinstance(due.observation, State)
        return due.observation

    @property
    def episode(self) -> Episode:
        """The finished round. Each bet's pay-out is the reward of the last decision before it."""
        if not self.over:
            raise ValueError(f"the round is not over yet: choose among {self.state.actions}")
        won = [payoff(self.rules, bet, self.table.dealer) for bet in self.table.bets]
        ends = [made for _, _, made in self.decisions[1:]] + [len(won)]
        return Episode(
            Transition(state, action, sum(won[start:end]))
            for (state, action, start), end in zip(self.decisions, ends, strict=True)
        )

    @property
    def reward(self) -> float | None:
        """What the round won; None until it is over."""
        return sum(self.episode.rewards) if self.over else None

    def step(self, action: str) -> Deal:
        """The deal after `action`, up to the next decision."""
        state = self.state
        if action not in state.actions:
            raise ValueError(f"{action!r} is not legal here; the actions are {state.actions}")
        decisions = (*self.decisions, (state, action, len(self.table.bets)))
        after = evolve(
            self, table=after_action(self.rules, self.table, action), decisions=decisions
        )
        return after._told(f"Player: {action}")._dealt_on()

    def _dealt_on(self) -> Deal:
        deal = self
        while isinstance(due := turn(deal.rules, deal.table), Dealing):
            card, shoe = deal.hole_card, deal.shoe
            if due in (Dealing.DRAW, Dealing.FACE_DOWN) and shoe:
                card, shoe = shoe[0], shoe[1:]
            elif card is None or due is Dealing.DRAW:
                raise ValueError("the round needs more cards than were given")
            table = after_card(deal.rules, deal.table, card)
            hole_card = card if due is Dealing.FACE_DOWN else deal.hole_card
            said = _said(deal.table, card)
            deal = evolve(deal, shoe=shoe, table=table, hole_card=hole_card)._told(*said)
        return deal._told(f"Reward {deal.reward:+g}") if deal.over else deal

    def _told(self, *lines: str) -> Deal:
        return evolve(self, story=(*self.story, *lines))

    def __repr__(self) -> str:
        return "\n".join(self.story)


def _said(table: Round, card: Card) -> list[str]:
    """What happens when `card` comes."""
    player, dealer = table.hand.plus(card), table.dealer.plus(card)
    match table.stage:
        case "hole card":
            return [f"Player is dealt {table.hand}; dealer shows {table.dealer.cards[0]}"]
        case "peek":
            return [f"Dealer peeks, and has {'a' if dealer.natural else 'no'} natural"]
        case "turn over":
            return [f"Dealer turns over {dealer}"]
        case "dealer draws":
            return [f"Dealer draws: {dealer}"]
        case "first card" | "up card":
            return []
        case "second card" if table.hands == 1:
            return []
        case _:
            return [f"Player draws: {player}"]


def deal(
    rules: Rules = Rules(), *, seed: int = 0, cards: Iterable[Card | int] | None = None
) -> Deal:
    """Deal up to the first decision, from a fresh shoe or from `cards` in order.

    They go to the player, the dealer, the player, and the dealer face down.
    """
    expect_rules(rules)
    if cards is None:
        rng, ranks = np.random.default_rng(checks.as_seed(seed)), np.arange(len(RANKS))
        if rules.decks is None:
            cards = [RANKS[i] for i in rng.choice(ranks, _LONGEST_ROUND)]
        else:
            cards = [RANKS[i] for i in rng.permutation(np.repeat(ranks, 4 * rules.decks))]
    return Deal(rules, Hand.of(*cards).cards)._dealt_on()


def play_round(policy: AnyPolicy, rules: Rules = Rules(), *, seed: int = 0) -> Deal:
    """Deal one round and play it to the end by `policy`."""
    policy, dealt = as_policy(policy), deal(rules, seed=seed)
    rng = np.random.default_rng(int(seed)).spawn(1)[0]
    while not dealt.over:
        options: Distribution[str] = Distribution(choices(policy, dealt.state, dealt.state.actions))
        dealt = dealt.step(options.sample(rng))
    return dealt
