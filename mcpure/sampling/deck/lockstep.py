"""Dealing many shoes in step, a card at a time, with no branch that depends on the cards.

Each shoe has a lane, in which its events are noted. Bets are settled afterwards, from the last
event back, because by then each round's end is known before its bets are met.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import HALF, Words, below, random_bits
from mcpure.sampling.deck.cards import (
    Cards,
    Pack,
    count_number,
    take,
    true_count,
)
from mcpure.sampling.deck.prepared import Choices, chosen
from mcpure.sampling.deck.shortcut import EVENT_BITS, Shortcut

LANES = 64
RECENT_BITS = 12

# A note holds an event, then the number of cards gone, and in its high half a step's pair plus 1.
_SHIFT, _EVENT = np.uint64(EVENT_BITS), np.uint64((1 << EVENT_BITS) - 1)
_GONE = np.uint64((1 << 32 - EVENT_BITS) - 1)
_ONE = np.uint64(1)


class Lanes(NamedTuple):
    """Working space. All but `live`, `waiting` and `chosen` go by lane."""

    cards: Cards
    """One shoe after another."""
    node: Codes
    running: Floats
    size: Ints
    """How many cards there are to deal, with any that were shuffled a second time."""
    notes: Words
    """A lane's k-th is at k × LANES + lane."""
    next_note: Codes
    live: Codes
    waiting: Codes
    chosen: Codes
    """By live lane: where in its shoe the next card lies."""


def new_lanes(pack: Pack, notes: int) -> Lanes:
    """With room for so many `notes` in each."""
    node, next_note, live, waiting, chosen = np.empty((5, 2 * LANES), np.uint32)
    cards, room = np.empty(LANES * len(pack.fresh), np.uint8), np.empty(notes * LANES, np.uint64)
    running, size = np.empty(LANES), np.empty(LANES, np.int64)
    return Lanes(cards, node, running, size, room, next_note, live, waiting, chosen)


@inlined
def _move(rules: Shortcut, lanes: Lanes, lane: Any, edge: Any, mark: np.uint64) -> Any:
    """Follow an edge, note it unless nothing happens, and say whether a decision is next."""
    word = np.uint64(rules.edge[lanes.node[lane] * rules.width + edge])
    node, event, at = word >> _SHIFT, word & _EVENT, lanes.next_note[lane]
    lanes.node[lane] = node
    lanes.notes[at] = event | mark
    lanes.next_note[lane] = at + np.uint32(LANES * ((event | mark >> HALF) != 0))
    return node < np.uint64(len(rules.state))


@inlined
def _decide(
    rules: Shortcut, pack: Pack, policy: Choices, key: np.uint64, first: int, gone: int,
    lanes: Lanes, waiting: int,
) -> int:  # fmt: skip
    """Make one decision in each waiting lane, and say how many have another to make."""
    again = 0
    for i in range(waiting):
        lane = lanes.waiting[i]
        node = lanes.node[lane]
        if gone >= pack.cut and node == rules.start:
            continue
        state = np.uint64(rules.state[node])
        if pack.limit:
            left, down = lanes.size[lane] - gone, rules.face_down[node]
            state = count_number(pack, state, true_count(pack, lanes.running[lane], left, down))
        action = policy.certain[state]
        if action < 0:  # The bits go by the position, so they do not depend on the shortcuts.
            turn = (np.uint64(rules.original[node]) + _ONE << HALF) + np.uint64(gone)
            action = chosen(policy, state, random_bits(key, first + lane, turn))
        pair = policy.first_pair[state] + np.uint64(action)
        mark = (pair + _ONE) << HALF | np.uint64(gone) << _SHIFT
        lanes.waiting[np.uint64(again)] = lane
        again += _move(rules, lanes, lane, np.uint64(action), mark)
    return again


@inlined
def _reuse_discards(rules: Shortcut, pack: Pack, lanes: Lanes, lane: Any) -> None:
    """The shoe has run out. The count starts afresh, from the cards of this round."""
    discards: Any = 0
    for at in range(lane, lanes.next_note[lane], LANES):
        if rules.end[lanes.notes[at] & _EVENT] >= 0:
            discards = np.int64(lanes.notes[at] >> _SHIFT & _GONE)
    lanes.size[lane] += discards
    for place in range(discards):
        lanes.running[lane] -= pack.tags[lanes.cards[lane * len(pack.fresh) + place]]


@inlined
def _choose_discards(
    rules: Shortcut, pack: Pack, key: np.uint64, first: int, gone: int, lanes: Lanes, live: int
) -> bool:
    """Pick each live lane's next card from its discards, and say whether all had one."""
    for i in range(live):
        lane = np.int64(lanes.live[i])
        if gone == len(pack.fresh):
            _reuse_discards(rules, pack, lanes, lane)
        if gone == lanes.size[lane]:
            return False
        skipped = below(lanes.size[lane] - gone, random_bits(key, first + lane, gone))
        lanes.chosen[i] = gone - len(pack.fresh) + skipped
    return True


@inlined
def _deal_cards(
    rules: Shortcut, pack: Pack, lanes: Lanes, live: int, place: np.uint64, gone: int,
    all_lanes: bool, decides: bool,
) -> int:  # fmt: skip
    """Deal each live lane its chosen card, and say how many then wait for a decision.

    `decides` is whether there are any decisions or steps. Where the last two arguments are
    constants, the compiler drops the work that they rule out.
    """
    size, waiting = np.uint64(len(pack.fresh)), 0
    mark = np.uint64(np.uint32(gone << EVENT_BITS))
    for i in range(np.uint64(live)):
        lane = i if all_lanes else np.uint64(lanes.live[i])
        shoe = lane * size
        if pack.infinite:
            card = pack.fresh[lanes.chosen[i]]
        else:
            card = take(lanes.cards, shoe + place, shoe + lanes.chosen[i])
        step = np.uint64(0)
        if decides and len(rules.step):
            step = np.uint64(rules.step[lanes.node[lane] * rules.width + card]) << HALF
        waits = _move(rules, lanes, lane, card, step | mark)
        if decides:
            lanes.waiting[np.uint64(waiting)] = lane
            waiting += waits
            if pack.limit:
                lanes.running[lane] += pack.tags[card]
    return waiting


@inlined
def _deal_shoes(
    rules: Shortcut, pack: Pack, policy: Choices, key: np.uint64, first: int, lanes: Lanes
) -> bool:
    """Play the shoes from number `first` on, one in each lane; say whether the cards sufficed."""
    size = len(pack.fresh)
    for lane in range(LANES):
        cards = lanes.cards[lane * size : (lane + 1) * size]
        for i in range(size):
            cards[i] = pack.fresh[i]
        lanes.node[lane], lanes.running[lane], lanes.size[lane] = rules.start, 0.0, size
        lanes.next_note[lane] = lanes.live[lane] = lanes.waiting[lane] = lane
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
        if gone < size or pack.infinite:
            place = np.uint64(0 if pack.infinite else gone)
            for i in range(live):
                bits = random_bits(key, first + lanes.live[i], gone)
                lanes.chosen[i] = place + np.uint64(below(np.uint64(size) - place, bits))
        elif _choose_discards(rules, pack, key, first, gone, lanes, live):
            place = np.uint64(gone - size)
        else:
            return False
        gone += 1
        if live < LANES:
            waiting = _deal_cards(rules, pack, lanes, live, place, gone, False, True)
        elif len(rules.state) or len(rules.step):
            waiting = _deal_cards(rules, pack, lanes, live, place, gone, True, True)
        else:
            waiting = _deal_cards(rules, pack, lanes, live, place, gone, True, False)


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
    for k in range(lanes.next_note[lane] - LANES, -1, -LANES):
        note = lanes.notes[np.uint64(k)]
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
    for k in range(lanes.next_note[lane] - LANES, -1, -LANES):
        note = lanes.notes[np.uint64(k)]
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
        if not _deal_shoes(rules, pack, policy, key, first + shoe, lanes):
            return -1
        for lane in range(LANES):
            before = rounds
            for k in range(lane, lanes.next_note[lane], LANES):
                note = lanes.notes[np.uint64(k)]
                rounds += rules.end[note & _EVENT] >= 0
                steps += note >> HALF != 0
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
        slot = (reward + pair) * np.uint64(0x9E37_79B9_7F4A_7C15) >> np.uint64(64 - RECENT_BITS)
        at = recent[slot]
        if at >= listed or bits[at] != reward or rounds.pair[at] != pair:
            at = recent[slot] = np.uint32(listed)
            rounds.pair[at], bits[at], copies[at] = pair, reward, 0
            listed += 1
        played[i] = at
        copies[at] += 1
    return listed
