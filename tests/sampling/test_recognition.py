"""An edited simulator, policy or schedule is another one, and an unchanged one is not."""

import collections
import importlib
import itertools
import os
import random
import re
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest

import mcpure as mc
from mcpure.provenance.fingerprint import same_task
from mcpure.sampling.simulator_identity import simulator_fingerprint

# Each defines `amount()`, which is 1 or 100 by what is put for N. Other files follow their names.
EDITS = {
    "constant": "def amount(): return N",
    "global": "PAY = N\ndef amount(): return PAY",
    "default": "def amount(pay=N): return pay",
    "keyword default": "def amount(*, pay=N): return pay",
    "closure": "amount = (lambda pay: lambda: pay)(N)",
    "partial": "import functools\namount = functools.partial(max, 0, N)",
    "dict": "PAY = {7: N}\ndef amount(): return PAY[7]",
    "array": "import numpy\nPAY = numpy.ones(2001)\nPAY[1000] = N\ndef amount(): return PAY[1000]",
    "class attribute": "class C: pay = N\ndef amount(): return C.pay",
    "property": "class C: pay = property(lambda self: N)\nc = C()\ndef amount(): return c.pay",
    "static method": "class C: pay = staticmethod(lambda: N)\ndef amount(): return C.pay()",
    "cached": "import functools\namount = functools.cache(lambda: N)",
    "attrs default": """
        import attrs
        @attrs.frozen
        class C: pay: int = N
        def amount(): return C().pay
    """,
    "dataclass default": """
        import dataclasses
        @dataclasses.dataclass(slots=True)
        class C: pay: int = N
        def amount(): return C().pay
    """,
    "named tuple default": """
        import typing
        class C(typing.NamedTuple): pay: int = N
        def amount(): return C().pay
    """,
    "module": "import settings\ndef amount(): return settings.PAY\n== settings.py\nPAY = N",
    "module on self": """
        import settings
        class C:
            def __init__(self): self.settings = settings
            def amount(self): return self.settings.PAY
        amount = C().amount
        == settings.py
        PAY = N
    """,
    "module in a closure": """
        import settings
        amount = (lambda held: lambda: held.PAY)(settings)
        == settings.py
        PAY = N
    """,
    "defaultdict": """
        import collections
        PAY = collections.defaultdict(lambda: N)
        def amount(): return PAY.default_factory()
    """,
    "library function": """
        import statistics
        pick = statistics.median_low if N == 1 else statistics.median_high
        def amount(): return pick([1, 100])
    """,
    "installed helper": """
        from helper import pay
        def amount(): return pay()
        == site-packages/helper.py
        def pay(): return N
    """,
    "jitclass": """
        import numba
        @numba.experimental.jitclass([("pay", numba.int64)])
        class C:
            def __init__(self, pay): self.pay = pay
        c = C(N)
        def amount(): return c.pay
    """,
}
# No look at the code or its data can see these.
OUT_OF_SIGHT = {
    "file": "def amount(): return int(open('pay.txt').read())\n== pay.txt\nN",
    "installed setting": """
        import helper
        def amount(): return helper.PAY
        == site-packages/helper.py
        PAY = N
    """,
}


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Runs one of those afresh, as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "site-packages").mkdir()
    for folder in tmp_path, tmp_path / "site-packages":
        monkeypatch.syspath_prepend(folder)

    def run(kind, pay):
        text = re.sub(r"\bN\b", str(pay), textwrap.dedent({**EDITS, **OUT_OF_SIGHT}[kind]))
        for file in f"script.py\n{text}".split("\n== "):
            name, _, content = file.partition("\n")
            (tmp_path / name).write_text(content)
        forget()
        return importlib.import_module("script").amount

    def forget():
        importlib.invalidate_caches()
        for name in "script", "settings", "helper":
            sys.modules.pop(name, None)

    yield run
    forget()


def paying(amount, probability=1.0, **options):
    def step(state, action, rng):
        return amount() if rng.random() < probability else 0, mc.END

    return mc.Simulator(lambda rng: 0, [0, 1], step, **options)


def folded(simulator, policy=mc.uniform, seed=0, episodes=20, **options):
    return mc.first_visit(**options)(mc.play(policy, episodes=episodes, seed=seed)(simulator))


def learned(simulator, epsilon=0.1, episodes=20, **options):
    return mc.control(mc.EpsilonGreedy(epsilon), episodes=episodes, **options)(simulator)


@pytest.mark.parametrize(
    ("kind", "probability"), [*((k, 1e-9) for k in EDITS), *((k, 0.1) for k in OUT_OF_SIGHT)]
)
def test_an_edited_simulator_neither_merges_nor_resumes(kind, probability, written):
    """Where the code or its data shows the edit, even in a branch that no replay reaches."""
    first = paying(written(kind, 1), probability)
    values, run = folded(first), learned(first)
    assert folded(paying(written(kind, 1), probability), seed=1).merge(values).episodes == 40
    edited = paying(written(kind, 100), probability)
    for attempt in (
        lambda: folded(edited, seed=1).merge(values),
        lambda: folded(edited, resume=values),
        lambda: learned(edited, resume=run),
    ):
        with pytest.raises(ValueError, match=r"cannot (merge|resume)"):
            attempt()


@pytest.mark.parametrize("kind", EDITS)
def test_nor_does_an_edited_policy_target_or_schedule(kind, written):
    simulator = paying(lambda: 1)

    def results(pay, seed):
        amount = written(kind, pay)

        def policy(state):
            return {0: 1 / (1 + amount()), 1: 1 - 1 / (1 + amount())}

        log = list(mc.play(mc.uniform, episodes=20, seed=seed)(simulator))
        return folded(simulator, policy, seed), mc.off_policy(policy)(log), lambda k: 1 / amount()

    *first, schedule = results(1, 0)
    run = learned(simulator, schedule)
    *same, schedule = results(1, 1)
    assert [a.merge(b).episodes for a, b in zip(first, same, strict=True)] == [40, 40]
    assert learned(simulator, schedule, 40, resume=run).episodes == 40
    *edited, schedule = results(100, 1)
    for a, b in zip(first, edited, strict=True):
        with pytest.raises(ValueError, match="cannot merge"):
            a.merge(b)
    with pytest.raises(ValueError, match="cannot resume"):
        learned(simulator, schedule, 40, resume=run)


def test_a_count_of_calls_is_no_part_of_the_task_but_the_rest_is():
    calls = []
    counting = paying(lambda: calls.append(0) or 1, 0.5)
    assert folded(counting, episodes=90, resume=folded(counting)) == folded(counting, episodes=90)

    def rare(amount):
        return paying(lambda: calls.append(0) or (amount() if len(calls) < 0 else 1))

    with pytest.raises(ValueError, match="cannot resume"):
        folded(rare(lambda: 100), resume=folded(rare(lambda: 1)))

    class Counting:
        def __init__(self):
            self.calls, self.recent, self.jackpot = 0, collections.deque(maxlen=9), 1

        def step(self, state, action, rng):
            self.calls += 1
            self.recent.append(self.calls % 7 < 3)
            return self.jackpot if rng.random() < 1e-9 else 0, mc.END

    simulator = mc.Simulator(lambda rng: 0, [0], (game := Counting()).step)
    first = folded(simulator)
    assert first.merge(folded(simulator, seed=1)).episodes == 40
    game.jackpot = 100
    with pytest.raises(ValueError, match="cannot merge"):
        first.merge(folded(simulator, seed=1))


UNREPEATABLE = {
    "own generator": lambda: np.random.default_rng(0).random,
    "numpy": lambda: np.random.random,
    "python": lambda: random.random,
    "carried state": lambda: itertools.count().__next__,
}


@pytest.mark.parametrize("kind", UNREPEATABLE)
def test_a_simulator_that_does_not_repeat_plays_here_and_needs_a_name_for_more(kind, tmp_path):
    simulator, path = paying(UNREPEATABLE[kind]()), tmp_path / "run.mcpure"
    values = folded(simulator, episodes=3000, checkpoint=mc.save(path), checkpoint_seconds=0)
    assert mc.load(path) == values
    width = 0.02 if kind != "carried state" else 200
    assert mc.until(width)(mc.play(mc.uniform, episodes=10**5)(simulator)).episodes >= 500
    for attempt in (
        lambda: folded(simulator, seed=1).merge(values),
        lambda: folded(simulator, episodes=4000, resume=values),
        lambda: learned(simulator, resume=learned(simulator)),
    ):
        with pytest.raises(ValueError, match="identity="):
            attempt()
    named = paying(UNREPEATABLE[kind](), identity="mine")
    assert folded(named).merge(folded(named, seed=1)).episodes == 40
    assert learned(named, episodes=40, resume=learned(named)).episodes == 40


def test_a_replay_is_short_on_an_endless_simulator_and_shorter_on_a_slow_one(monkeypatch):
    steps = [0]

    def step(state, action, rng):
        steps[0] += 1
        return rng.random(), state + 1

    def replayed(seconds_a_step):
        steps[0] = 0
        monkeypatch.setattr(time, "monotonic", lambda: steps[0] * seconds_a_step)
        return simulator_fingerprint(mc.Simulator(lambda rng: 0, [0], step)), steps[0]

    (quick, many), (slow, few) = replayed(1e-6), replayed(60)
    assert many < 700 and few < 20
    assert slow != quick and same_task(slow, quick)


def test_a_replay_may_fail_where_the_policy_never_goes():
    fragile = mc.Simulator(lambda rng: 0, [0, 1], lambda s, a, rng: (1 / a, mc.END))
    assert folded(fragile, {0: 1}).merge(folded(fragile, {0: 1}, seed=1)).episode_return.mean == 1


def hands():
    def step(hand, card, rng):
        return len(card), hand - {card} or mc.END

    return mc.Simulator(lambda rng: frozenset(["ace", "king", "queen", "10"]), list, step)


def test_a_simulator_has_the_same_fingerprint_under_another_hash_seed():
    code = f"from {__name__} import *; print(simulator_fingerprint(hands()))"
    environ = {**os.environ, "PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environ, text=True)
    assert same_task(printed.strip(), simulator_fingerprint(hands()))
