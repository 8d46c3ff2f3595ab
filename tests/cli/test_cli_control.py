"""Which learner the command uses."""

import pytest

import mcpure as mc


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ("", "Automatic()"),
        ("--epsilon 0.2", "EpsilonGreedy(epsilon=0.2)"),
        ("--step-size 0.5", "EpsilonGreedy(epsilon=0.1, step_size=0.5)"),
        ("--learner epsilon-greedy", "EpsilonGreedy(epsilon=0.1)"),
        ("--resume short.mcpure", "EpsilonGreedy(epsilon=0.1)"),
        ("--checkpoint short.mcpure", "EpsilonGreedy(epsilon=0.1)"),
    ],
)
def test_it_is_the_default_unless_an_option_or_a_stored_run_says_otherwise(run, options, learner):
    run(f"control blackjack --episodes 100 --save out.mcpure {options}")
    assert mc.load("out.mcpure").origin.method == learner


def test_the_default_takes_no_setting(refused):
    assert "--epsilon" in refused("control blackjack --learner automatic --epsilon 0.1")
