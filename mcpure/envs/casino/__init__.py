"""Casino Blackjack: real rules and shoes, counting, and strategies that are learned.

The rules are in this folder. Strategies need the stages, so they are in `mcpure.casino`, and their
names load from there when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcpure.core.deck_game import DEAL, Count
from mcpure.envs.casino.chart import INSURANCE, Cell, Chart, Index
from mcpure.envs.casino.dealing import Deal, deal, play_round
from mcpure.envs.casino.game import HI_LO, Casino
from mcpure.envs.casino.rules import (
    DECLINE,
    DOUBLE,
    HIT,
    INSURE,
    SPLIT,
    STICK,
    SURRENDER,
    Rules,
    State,
)

if TYPE_CHECKING:
    from mcpure.casino.analysis import analyse as analyse
    from mcpure.casino.chart_file import read_chart as read_chart
    from mcpure.casino.chart_file import write_chart as write_chart
    from mcpure.casino.indices import learn_indices as learn_indices
    from mcpure.casino.judging import judge as judge
    from mcpure.casino.strategy import basic_strategy as basic_strategy
    from mcpure.stages.returns_by_count import returns_by_count as returns_by_count

_LAZY = {
    "analyse": "mcpure.casino.analysis",
    "basic_strategy": "mcpure.casino.strategy",
    "judge": "mcpure.casino.judging",
    "learn_indices": "mcpure.casino.indices",
    "read_chart": "mcpure.casino.chart_file",
    "returns_by_count": "mcpure.stages.returns_by_count",
    "write_chart": "mcpure.casino.chart_file",
}

__all__ = [
    "DEAL",
    "DECLINE",
    "DOUBLE",
    "HIT",
    "HI_LO",
    "INSURANCE",
    "INSURE",
    "SPLIT",
    "STICK",
    "SURRENDER",
    "Casino",
    "Cell",
    "Chart",
    "Count",
    "Deal",
    "Index",
    "Rules",
    "State",
    "analyse",
    "basic_strategy",
    "deal",
    "judge",
    "learn_indices",
    "play_round",
    "read_chart",
    "returns_by_count",
    "write_chart",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
