"""Monte Carlo reinforcement learning as pure pipelines.

Each name loads its module when first used, so importing mcpure costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mcpure.core.version import VERSION as __version__

_HOMES = {
    "core.distribution": ["Distribution"],
    "core.environment": [
        "END",
        "TIME_UP",
        "EndlessEpisodeError",
        "Environment",
        "Model",
        "Simulator",
    ],
    "core.episode": ["Episode", "Transition"],
    "core.estimate": ["Estimate"],
    "core.layout": ["Layout"],
    "core.policy": ["Policy", "uniform"],
    "core.returns": ["first_visit_returns", "returns"],
    "engine.tabulate": ["tabulate"],
    "engine.arrays": ["from_arrays"],
    "envs.gym": ["from_gymnasium", "to_gymnasium"],
    "results.prediction": ["Prediction", "merge"],
    "results.run": ["Run"],
    "methods.play": ["Stream", "play"],
    "methods.prediction": ["every_visit", "first_visit"],
    "methods.off_policy": ["off_policy"],
    "methods.control": ["control"],
    "methods.learners": ["EpsilonGreedy", "ExploringStarts", "Learner", "OffPolicy"],
    "methods.adaptive": ["AdaptiveStarts"],
    "methods.schedules": ["Exponential", "Harmonic", "Linear"],
    "methods.until": ["until"],
    "methods.compare": ["compare"],
    "methods.repeat": ["repeat"],
    "files.reading": ["read_episodes"],
    "files.writing": ["write_episodes"],
    "files.frames": ["to_csv", "to_frame"],
    "files.storage": ["load", "save"],
    "reporting.page": ["report", "save_html"],
}
_MODULES = {"exact": "exact", "charts": "reporting.charts"}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        value: object = import_module(f"mcpure.{_MODULES[name]}")
    elif name in _HOME_OF:
        value = getattr(import_module(f"mcpure.{_HOME_OF[name]}"), name)
    else:
        raise AttributeError(f"module 'mcpure' has no attribute {name!r}")
    globals()[name] = value
    return value
