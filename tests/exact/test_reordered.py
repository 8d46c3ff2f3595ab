"""A model that lists a set resumes and merges, whatever order the set has."""

import pytest
from toolz import pipe

import mcpure as mc
from mcpure import END

PRIZES = {"ant": 0.1, "bee": 0.2, "cat": 0.3, "dog": 0.7}


def picking(order, prizes=PRIZES, time_limit=None):
    """Pick items until one is left; a thief may take another. `order` stands for the hash seed."""

    def listed(state):
        return [item for item in order if item in state]

    def step(state, item):
        rest = listed(state - {item})
        reward = prizes[item] * sum(prizes[each] for each in rest)
        after = [frozenset(rest) - {stolen} or END for stolen in [None, *rest]]
        return mc.Distribution.uniform((reward, each) for each in after)

    start = {frozenset(order) - {item}: 0.25 for item in order}
    return mc.Model(start, listed, step, time_limit=time_limit)


ONE, OTHER = ["ant", "bee", "cat", "dog"], ["cat", "ant", "dog", "bee"]


def favouring_the_first(state):
    return min(state)


def predict(model, fold, episodes, seed=0):
    return pipe(model, mc.play(mc.uniform, episodes=episodes, seed=seed), fold)


def learn(model, episodes, **options):
    return mc.control(mc.EpsilonGreedy(0.1), episodes=episodes, **options)(model)


FOLDS = [mc.first_visit, lambda **options: mc.off_policy(favouring_the_first, **options)]


@pytest.mark.parametrize("fold", FOLDS)
def test_a_fold_resumes_as_if_it_had_not_stopped(fold, tmp_path):
    assert mc.tabulate(picking(ONE)).digest != mc.tabulate(picking(OTHER)).digest
    predict(picking(ONE), fold(checkpoint=tmp_path / "run.mcpure"), 300)
    resumed = predict(picking(OTHER), fold(checkpoint=tmp_path / "run.mcpure"), 900)
    assert dict(resumed.q) == dict(predict(picking(ONE), fold(), 900).q)


def test_control_resumes_as_if_it_had_not_stopped():
    resumed = learn(picking(OTHER), 900, resume=learn(picking(ONE), 300))
    assert dict(resumed.q) == dict(learn(picking(ONE), 900).q)


@pytest.mark.parametrize("fold", FOLDS)
def test_results_merge_by_name(fold, tmp_path):
    parts = [predict(picking(order), fold(), 500, seed) for seed, order in enumerate([ONE, OTHER])]
    mc.save(tmp_path / "both.mcpure")(mc.merge(*parts))
    merged = mc.load(tmp_path / "both.mcpure")
    for key, estimate in merged.q.items():
        assert estimate.count == sum(part.q[key].count for part in parts if key in part.q)
    assert mc.exact.of(merged).episode_return == pytest.approx(mc.exact.of(parts[1]).episode_return)


@pytest.mark.parametrize(
    "edited", [picking(OTHER, PRIZES | {"dog": 0.7000001}), picking(OTHER, time_limit=9)]
)
def test_an_edited_model_is_still_refused(edited):
    earlier = predict(picking(ONE), mc.first_visit(), 300)
    with pytest.raises(ValueError, match="different problems"):
        predict(edited, mc.first_visit(resume=earlier), 900)
    with pytest.raises(ValueError, match="different problems"):
        mc.merge(earlier, predict(edited, mc.first_visit(), 300, seed=1))
    with pytest.raises(ValueError, match="different problems"):
        learn(edited, 900, resume=learn(picking(ONE), 300))


def test_look_alikes_are_told_apart_by_what_follows_them():
    def fork(starts, rewards):
        def step(state, action):
            branch, depth = state
            return {(0, (branch, depth + 1)) if depth < 3 else (rewards[branch], END): 1}

        return mc.Model(starts, [0], step, observe=lambda state: "?")

    def folded(seed, *model):
        return predict(fork(*model), mc.first_visit(), 50, seed)

    first, swapped = folded(0, {(0, 0): 0.25, (1, 0): 0.75}, [1, 2]), {(1, 0): 0.75, (0, 0): 0.25}
    assert mc.merge(first, folded(1, swapped, [1, 2])).episodes == 100
    with pytest.raises(ValueError, match="different problems"):
        mc.merge(first, folded(1, swapped, [2, 1]))
