"""A checkpoint goes on from its own run, and never replaces other work."""

import pytest
from attrs import evolve
from toolz import pipe
from worlds import corridor

import mcpure as mc

TASK = corridor()


def predicted(episodes, seed=0, **options):
    return pipe(TASK, mc.play(mc.uniform, episodes=episodes, seed=seed), mc.first_visit(**options))


def learned(episodes, seed=0, **options):
    return pipe(TASK, mc.control(mc.EpsilonGreedy(0.2), episodes=episodes, seed=seed, **options))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcpure"


@pytest.fixture(params=[predicted, learned])
def run(request):
    return request.param


@pytest.mark.parametrize("form", [str, mc.save])
def test_a_run_goes_on_from_its_file(run, form, path):
    path.touch()
    assert run(300, checkpoint=form(path)) == mc.load(path)
    assert run(900, checkpoint=form(path)) == run(900) == mc.load(path)


def test_going_on_plays_no_episode_again(path):
    learned(500, checkpoint=path)
    stage = mc.control(mc.EpsilonGreedy(0.2), episodes=2000, checkpoint=path)
    assert next(mc.scan(stage)(TASK)).episodes > 500


@pytest.mark.parametrize(
    ("change", "why"),
    [({"episodes": 10}, "already has"), ({"seed": 1}, "seed"), ({"gamma": 0.5}, "methods")],
)
def test_another_run_leaves_the_file_alone(run, change, why, path):
    kept = run(300, checkpoint=mc.save(path))
    with pytest.raises(ValueError, match=f"run.mcpure exists.*{why}"):
        run(**{"episodes": 300} | change, checkpoint=mc.save(path))
    assert mc.load(path) == kept


def test_other_files_are_left_alone(run, path):
    path.write_text("notes")
    with pytest.raises(ValueError, match="not a result"):
        run(10, checkpoint=path)
    assert path.read_text() == "notes"


def test_two_runs_at_once_do_not_overwrite_each_other(path):
    stage = mc.control(mc.EpsilonGreedy(0.2), episodes=100, checkpoint=path, checkpoint_seconds=0)
    next(first := mc.scan(stage)(TASK))
    other = mc.save(path)(learned(50, seed=1))
    with pytest.raises(ValueError, match="exists"):
        list(first)
    assert mc.load(path) == other


def test_a_fold_of_records_replaces_only_its_own_result(path):
    one, other = ([mc.Episode.from_steps([("s", 0, reward)])] for reward in (1, 2))
    fold = mc.first_visit(checkpoint=path)
    assert fold(one) == fold(one) == mc.load(path)
    with pytest.raises(ValueError, match="exists"):
        fold(other)


def test_each_seed_of_a_repeat_has_its_own_file(path):
    stage = mc.control(mc.EpsilonGreedy(0.2), episodes=100, checkpoint=path)
    mc.repeat(stage, seeds=3)(TASK)
    runs = mc.repeat(evolve(stage, episodes=300), seeds=3, workers=2)(TASK)
    assert runs == tuple(learned(300, seed) for seed in range(3))
    assert runs == tuple(map(mc.load, sorted(path.parent.glob("run.seed?.mcpure"))))


def test_until_stores_where_it_stopped_and_goes_on_from_there(path):
    stream = mc.play(mc.uniform, episodes=1e7)(TASK)
    rough = mc.until(2, mc.first_visit(checkpoint=path))(stream)
    assert rough == mc.load(path) == predicted(rough.episodes)
    fine = mc.until(1, mc.first_visit(checkpoint=path))(stream)
    assert fine == mc.load(path) == predicted(fine.episodes) and fine.episodes > rough.episodes


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("v.csv", lambda path: [mc.first_visit(), mc.to_csv(path)]),
        ("log.csv.gz", lambda path: [mc.write_episodes(path)]),
        ("run.mcpure", lambda path: [mc.first_visit(), mc.save(path)]),
        ("run.mcpure", lambda path: [mc.scan(mc.first_visit(checkpoint=path)), list]),
        ("run.mcpure", lambda path: [mc.until(1e9, mc.first_visit(checkpoint=path))]),
    ],
)
def test_no_seed_of_a_repeat_overwrites_anothers_file(name, stages, tmp_path):
    mc.repeat(mc.play(mc.uniform, episodes=600), *stages(tmp_path / name), seeds=2)(TASK)
    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == [name.replace(".", f".seed{i}.", 1) for i in (0, 1)]
    assert files[0].read_bytes() != files[1].read_bytes()


def test_a_simulator_edited_while_its_stream_waits_neither_resumes_nor_merges(path):
    settings = {"reward": 1}
    paying = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (settings["reward"], mc.END))
    one, other = (mc.play(mc.uniform, episodes=100, seed=seed)(paying) for seed in (0, 1))
    before = mc.first_visit(checkpoint=path)(one)
    assert before.merge(mc.first_visit()(other)).episodes == 200
    settings["reward"] = 100
    with pytest.raises(ValueError, match="different problems"):
        mc.first_visit(checkpoint=path)(one)
    for after in (mc.first_visit()(other), next(mc.scan(mc.first_visit(), every=10)(other))):
        with pytest.raises(ValueError, match="different problems"):
            before.merge(after)


def test_a_run_that_another_release_cannot_recognise_is_not_called_edited():
    run = learned(10)
    older = evolve(run, origin=evolve(run.origin, version="0.0.1", task_fingerprint="other"))
    with pytest.raises(ValueError, match=r"mcpure 0\.0\.1 .* with the release that began it"):
        learned(20, resume=older)


def test_a_merge_with_records_claims_no_seed():
    recorded = mc.first_visit()([mc.Episode.from_steps([(0, 0, 1)])])
    assert "seed" not in repr(predicted(10).merge(recorded))
