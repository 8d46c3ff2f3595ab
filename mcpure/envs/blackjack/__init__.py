"""Blackjack with an infinite deck, hit or stick only (Sutton & Barto, Example 5.1)."""

from mcpure.core.policy import uniform
from mcpure.envs.blackjack.dealing import Deal, deal, play_hand
from mcpure.envs.blackjack.game import Blackjack, stick_at
from mcpure.envs.blackjack.rules import GYMNASIUM, HIT, SIMPLE, STICK, SUTTON_BARTO, Rules, State

__all__ = [
    "GYMNASIUM",
    "HIT",
    "SIMPLE",
    "STICK",
    "SUTTON_BARTO",
    "Blackjack",
    "Deal",
    "Rules",
    "State",
    "deal",
    "play_hand",
    "stick_at",
    "uniform",
]
