"""One hand of Blackjack, card by card."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.distribution import Distribution
from mcpure.core.episode import Episode, Transition
from mcpure.core.policy import AnyPolicy, as_policy, choices
from mcpure.envs.blackjack.rules import (
    HIT,
    SIMPLE,
    STICK,
    Rules,
    State,
    dealer_draws,
    payoff,
    player_draws,
    player_must_draw,
    seen,
)
from mcpure.envs.cards import DECK, Card, Hand


@frozen(repr=False)
class Deal:
    """A hand in play. `hit` and `stick` give the next `Deal`, and printing one tells its story.

    >>> deal(cards=[10, 3, 6, 10, 7, 9]).hit().stick()
    Player is dealt Hand(10 3: hard 13); dealer shows 6
    Player hits: Hand(10 3 7: hard 20)
    Player sticks
    Dealer turns over Hand(6 10: hard 16)
    Dealer draws: Hand(6 10 9: bust 25)
    Reward +1
    """

    rules: Rules
    shoe: tuple[Card, ...] = field(converter=tuple[Card, ...])
    """The cards still to come."""
    player: Hand
    dealer: Hand
    story: tuple[str, ...] = ()
    transitions: tuple[Transition, ...] = ()
    reward: float | None = None
    """None until the hand is over."""

    @property
    def state(self) -> State:
        """What the player sees."""
        return seen(self.player, self.dealer.cards[0])

    @property
    def episode(self) -> Episode:
        """The finished hand, ready for a fold."""
        if self.reward is None:
            raise ValueError("the hand is not over yet: hit or stick first")
        return Episode(self.transitions)

    def hit(self) -> Deal:
        return self.step(HIT)

    def stick(self) -> Deal:
        return self.step(STICK)

    def step(self, action: int) -> Deal:
        """The deal after `action`."""
        if self.reward is not None:
            raise ValueError("the hand is over, so it takes no more steps; deal a new one")
        if player_draws(self.rules, self.player, action):
            after = self._player_draws("Player hits")
            after = after._settled() if after.player.bust else after
        else:
            said = "Player sticks" if action == STICK else "Player's natural stands"
            after = self._told(said, f"Dealer turns over {self.dealer}")
            while dealer_draws(self.rules, after.dealer):
                dealer = after.dealer.plus(after._next_card())
                after = evolve(after, dealer=dealer, shoe=after.shoe[1:])
                after = after._told(f"Dealer draws: {dealer}")
            after = after._settled()
        taken = Transition(self.state, action, after.reward or 0.0)
        return evolve(after, transitions=(*self.transitions, taken))

    def _next_card(self) -> Card:
        if not self.shoe:
            raise ValueError("the hand needs more cards than were given")
        return self.shoe[0]

    def _player_draws(self, said: str) -> Deal:
        player = self.player.plus(self._next_card())
        return evolve(self, player=player, shoe=self.shoe[1:])._told(f"{said}: {player}")

    def _settled(self) -> Deal:
        reward = payoff(self.rules, self.player, self.dealer)
        return evolve(self, reward=reward)._told(f"Reward {reward:+g}")

    def _told(self, *lines: str) -> Deal:
        return evolve(self, story=(*self.story, *lines))

    def __repr__(self) -> str:
        return "\n".join(self.story)


_LONGEST_HAND = 48  # More cards than player and dealer can use between them.


def deal(
    rules: Rules = SIMPLE, *, seed: int = 0, cards: Iterable[Card | int] | None = None
) -> Deal:
    """Deal up to the first decision, from shuffled cards or from `cards` in order.

    The player gets the first two, and the dealer the next two, of which the first shows.
    """
    if cards is None:
        rng = np.random.default_rng(checks.whole("seed", seed))
        cards = (DECK.sample(rng) for _ in range(_LONGEST_HAND))
    shoe = Hand.of(*cards).cards
    if len(shoe) < 4:
        raise ValueError(f"a deal takes at least 4 cards, not {len(shoe)}")
    hand = Deal(rules, shoe[4:], Hand(shoe[:2]), Hand(shoe[2:4]))
    hand = hand._told(f"Player is dealt {hand.player}; dealer shows {shoe[2]}")
    while player_must_draw(rules, hand.player):
        hand = hand._player_draws(f"Player draws to {rules.first_decision}")
    return hand


def play_hand(policy: AnyPolicy, rules: Rules = SIMPLE, *, seed: int = 0) -> Deal:
    """Deal one hand and play it to the end by `policy`."""
    policy, hand = as_policy(policy), deal(rules, seed=seed)
    rng = np.random.default_rng(int(seed)).spawn(1)[0]
    while hand.reward is None:
        options: Distribution[int] = Distribution(choices(policy, hand.state, (STICK, HIT)))
        hand = hand.step(options.sample(rng))
    return hand
