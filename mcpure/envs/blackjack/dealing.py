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
    player_must_draw,
    seen,
    take_turn,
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
        ((player, dealer, reward),) = take_turn(
            self.rules, self.player, self.dealer, action, self._draw_one, self._draw_out
        )
        if player != self.player:
            said = [f"Player hits: {player}"]
        else:
            said = [
                "Player sticks" if action == STICK else "Player's natural stands",
                f"Dealer turns over {self.dealer}",
                *(
                    f"Dealer draws: {Hand(dealer.cards[:count])}"
                    for count in range(3, len(dealer.cards) + 1)
                ),
            ]
        if reward is not None:
            said.append(f"Reward {reward:+g}")
        taken = Transition(self.state, action, reward or 0.0)
        after = self._holding(player, dealer)._told(*said)
        return evolve(after, reward=reward, transitions=(*self.transitions, taken))

    def _card(self, number: int) -> Card:
        if number >= len(self.shoe):
            raise ValueError("the hand needs more cards than were given")
        return self.shoe[number]

    def _draw_one(self, player: Hand) -> Distribution[Hand]:
        return Distribution.certain(player.plus(self._card(0)))

    def _draw_out(self, dealer: Hand) -> Distribution[Hand]:
        while dealer_draws(self.rules, dealer):
            dealer = dealer.plus(self._card(len(dealer.cards) - len(self.dealer.cards)))
        return Distribution.certain(dealer)

    def _holding(self, player: Hand, dealer: Hand) -> Deal:
        """With these hands, whose new cards have left the shoe."""
        drawn = len(player.cards + dealer.cards) - len(self.player.cards + self.dealer.cards)
        return evolve(self, player=player, dealer=dealer, shoe=self.shoe[drawn:])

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
        (player,) = hand._draw_one(hand.player)
        hand = hand._holding(player, hand.dealer)
        hand = hand._told(f"Player draws to {rules.first_decision}: {player}")
    return hand


def play_hand(policy: AnyPolicy, rules: Rules = SIMPLE, *, seed: int = 0) -> Deal:
    """Deal one hand and play it to the end by `policy`."""
    policy, hand = as_policy(policy), deal(rules, seed=seed)
    rng = np.random.default_rng(int(seed)).spawn(1)[0]
    while hand.reward is None:
        options: Distribution[int] = Distribution(choices(policy, hand.state, (STICK, HIT)))
        hand = hand.step(options.sample(rng))
    return hand
