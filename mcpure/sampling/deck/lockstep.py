"""Dealing many shoes in step, a card at a time, with no branch that depends on the cards.

Each shoe has a lane, in which its events are noted. Bets are settled afterwards, from the last
event back, because by then each round's end is known before its bets are met.
"""

from typing import NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.sampling.alias import HALF, Words
from mcpure.sampling.deck.cards import (
    Cards,
    Pack,
    below,
    count_number,
    random_bits,
    take,
    true_count,
)
from mcpure.sampling.deck.shortcut import EVENT_BITS, Shortcut

LANES = 64

# A note holds an event, then the number of cards gone, and in its high half a step's pair plus 1.
_SHIFT, _EVENT = np.uint64(EVENT_BITS), np.uint64((1 << EVENT_BITS) - 1)
_GONE = np.uint64((1 << 32 - EVENT_BITS) - 1)
_ONE = np.uint64(1)


class Choices(NamedTuple):
    """A policy, by state of the index."""

    first_pair: Codes
    certain: Ints
    """The position of the action that is always taken, or −1."""
    cumulative: Floats
    """By state and position: the probability of that action or an earlier one."""


class Lanes(NamedTuple):
    """Working space. All but `live`, `waiting` and `chosen` go by lane."""

    cards: Cards
    node: Codes
    running: Floats
    size: Ints
    """How many cards there are to deal, with any that were shuffled a second time."""
    notes: Words
    """By note and lane."""
    noted: Codes
    live: Codes
    waiting: Codes
    chosen: Codes


def new_lanes(pack: Pack, notes: int) -> Lanes:
    """With room for so many `notes` in each."""
    node, noted, live, waiting, chosen = np.empty((5, LANES + 1), np.uint32)
    cards, room = np.empty((LANES, len(pack.fresh)), np.uint8), np.empty((notes, LANES), np.uint64)
    running, size = np.empty(LANES), np.empty(LANES, np.int64)
    return Lanes(cards, node, running, size, room, noted, live, waiting, chosen)


@inlined
def _move(
    rules: Shortcut, lanes: Lanes, lane: int, edge: int, mark: np.uint64, waiting: int
) -> int:
    """Follow an edge, note what happens, and join those `waiting` if a decision is next."""
    word = np.uint64(rules.edge[lanes.node[lane], edge])
    node, event, noted = word >> _SHIFT, word & _EVENT, lanes.noted[lane]
    lanes.node[lane] = node
    lanes.notes[noted, lane] = event | mark
    lanes.noted[lane] = noted + np.uint32((event | mark >> HALF) != 0)
    lanes.waiting[np.uint64(waiting)] = lane
    return waiting + (node < np.uint64(len(rules.state)))


@inlined
def _decide(
    rules: Shortcut, pack: Pack, policy: Choices, key: np.uint64, first: int, gone: int,
    lanes: Lanes, waiting: int,
) -> int:  # fmt: skip
    """Make one decision in each waiting lane, and say how many have another to make."""
    again, counts = 0, np.uint64(2 * pack.limit + 1)
    for i in range(waiting):
        lane = lanes.waiting[i]
        node = lanes.node[lane]
        if gone >= pack.cut and node == rules.start:
            continue
        state = np.uint64(rules.state[node])
        if pack.limit:
            down = rules.face_down[node]
            unseen = lanes.size[lane] - gone + (down < len(pack.copies))
            count = true_count(pack, lanes.running[lane] - pack.tags[down], unseen)
            state = state * counts + count_number(pack, count)
        action = policy.certain[state]
        if action < 0:  # The bits go by the position, so they do not depend on the shortcuts.
            turn = (np.uint64(rules.original[node]) + _ONE << HALF) + np.uint64(gone)
            luck, action = (random_bits(key, first + lane, turn) >> np.uint64(11)) * 2.0**-53, 0
            for position in range(policy.cumulative.shape[1]):
                action += luck >= policy.cumulative[state, position]
        pair = policy.first_pair[state] + np.uint64(action)
        mark = (pair + _ONE) << HALF | np.uint64(gone) << _SHIFT
        again = _move(rules, lanes, lane, np.uint64(action), mark, again)
    return again


@inlined
def _reuse_discards(rules: Shortcut, pack: Pack, lanes: Lanes, lane: int) -> None:
    """The shoe has run out. The count starts afresh, from the cards of this round."""
    discards = 0
    for k in range(lanes.noted[lane]):
        note = lanes.notes[k, lane]
        if rules.end[note & _EVENT] >= 0:
            discards = np.int64(note >> _SHIFT & _GONE)
    lanes.size[lane] += discards
    for place in range(discards):
        lanes.running[lane] -= pack.tags[lanes.cards[lane, place]]


@inlined
def _draw(
    rules: Shortcut, pack: Pack, key: np.uint64, first: int, gone: int, lanes: Lanes, live: int
) -> bool:
    """Put each live lane's next card in `chosen`, and say whether all had one."""
    size = len(pack.fresh)
    if gone < size or pack.infinite:
        place = np.uint64(0 if pack.infinite else gone)
        for i in range(live):
            bits = random_bits(key, first + lanes.live[i], gone)
            lanes.chosen[i] = place + below(bits, np.uint64(size) - place)
        if pack.infinite:
            for i in range(live):
                lanes.chosen[i] = pack.fresh[lanes.chosen[i]]
        else:
            for i in range(live):
                lanes.chosen[i] = take(lanes.cards[lanes.live[i]], place, lanes.chosen[i])
        return True
    for i in range(live):
        lane = lanes.live[i]
        if gone == size:
            _reuse_discards(rules, pack, lanes, lane)
        if gone == lanes.size[lane]:
            return False
        skipped = np.int64(below(random_bits(key, first + lane, gone), lanes.size[lane] - gone))
        lanes.chosen[i] = take(lanes.cards[lane], gone - size, gone - size + skipped)
    return True


@kernel
def deal_shoes(
    rules: Shortcut, pack: Pack, policy: Choices, key: np.uint64, first: int, lanes: Lanes
) -> bool:
    """Play the shoes from number `first` on, one in each lane; say whether the cards sufficed."""
    for lane in range(LANES):
        cards = lanes.cards[lane]
        for place in range(len(cards)):
            cards[place] = pack.fresh[place]
        lanes.node[lane], lanes.noted[lane] = rules.start, 0
        lanes.running[lane], lanes.size[lane] = 0.0, len(cards)
        lanes.live[lane] = lanes.waiting[lane] = lane
    live, gone = LANES, 0
    waiting = LANES if rules.start < len(rules.state) else 0
    while True:
        while waiting:
            waiting = _decide(rules, pack, policy, key, first, gone, lanes, waiting)
        if gone >= pack.cut:
            were, live = live, 0
            for i in range(were):
                lanes.live[np.uint64(live)] = lane = lanes.live[i]
                live += lanes.node[lane] != rules.start
            if not live:
                return True
        if not _draw(rules, pack, key, first, gone, lanes, live):
            return False
        gone += 1
        if pack.limit:
            for i in range(live):
                lanes.running[lanes.live[i]] += pack.tags[lanes.chosen[i]]
        mark = np.uint64(np.uint32(gone << EVENT_BITS))
        for i in range(live):
            waiting = _move(rules, lanes, lanes.live[i], lanes.chosen[i], mark, waiting)


class Played(NamedTuple):
    """Steps, or else whole rounds, laid end to end."""

    pair: Codes
    reward: Floats
    episode: Codes
    group: Codes
    """By round: its shoe."""


@inlined
def _settle_rounds(rules: Shortcut, lanes: Lanes, lane: int, stop: int, out: Played) -> None:
    """Each round's first pair and total reward, back from round `stop`."""
    at, end, total = np.uint64(stop), 0, 0.0
    for k in range(np.int64(lanes.noted[lane]) - 1, -1, -1):
        note = lanes.notes[np.uint64(k), lane]
        event = note & _EVENT
        ends = rules.end[event] >= 0
        end = rules.end[event] if ends else end
        at -= np.uint64(ends)
        total = total * (not ends) + rules.payoff[event, np.uint64(end)]
        out.reward[at], out.pair[at] = total, max(note >> HALF, _ONE) - _ONE


@inlined
def _settle_steps(
    rules: Shortcut, lanes: Lanes, lane: int, stop: int, steps: int, out: Played
) -> None:
    """Each step, with what the bets that it led to won, back from round `stop` and `steps`."""
    at, episode, end, total = np.uint64(steps - 1), stop, 0, 0.0
    for k in range(np.int64(lanes.noted[lane]) - 1, -1, -1):
        note = lanes.notes[np.uint64(k), lane]
        event, pair = note & _EVENT, note >> HALF
        ends = rules.end[event] >= 0
        end = rules.end[event] if ends else end
        episode -= ends
        total += rules.payoff[event, np.uint64(end)]
        out.pair[at], out.reward[at], out.episode[at] = pair - _ONE, total, episode
        at -= np.uint64(pair != 0)
        total *= pair == 0


@kernel
def deal_rounds(
    rules: Shortcut, pack: Pack, policy: Choices, key: np.uint64, first: int, wanted: int,
    by_step: bool, lanes: Lanes, out: Played,
) -> int:  # fmt: skip
    """Play shoes until there are `wanted` rounds. Say how many steps, or −1 if cards ran short."""
    rounds = steps = shoe = 0
    while rounds < wanted:
        if not deal_shoes(rules, pack, policy, key, first + shoe, lanes):
            return -1
        for lane in range(LANES):
            before = rounds
            for k in range(lanes.noted[lane]):
                rounds += rules.end[lanes.notes[k, lane] & _EVENT] >= 0
                steps += lanes.notes[k, lane] >> HALF != 0
            for episode in range(np.uint64(before), np.uint64(rounds)):
                out.group[episode] = shoe
            if by_step:
                _settle_steps(rules, lanes, lane, rounds, steps, out)
            else:
                _settle_rounds(rules, lanes, lane, rounds, out)
            shoe += 1
    return steps


@kernel
def list_once(rounds: Played, recent: Codes, played: Codes, copies: Codes) -> int:
    """Move distinct rounds to the front, and say how many there are.

    `recent` remembers one round for each hash. A round that it has forgotten is listed again.
    """
    listed, bits = 0, rounds.reward.view(np.uint64)
    for i in range(len(played)):
        pair, reward = rounds.pair[i], bits[i]
        slot = below((reward + pair) * np.uint64(0x9E37_79B9_7F4A_7C15), len(recent))
        at = recent[slot]
        if at >= listed or bits[at] != reward or rounds.pair[at] != pair:
            at = recent[slot] = np.uint32(listed)
            rounds.pair[at], bits[at], copies[at] = pair, reward, 0
            listed += 1
        played[i] = at
        copies[at] += 1
    return listed
