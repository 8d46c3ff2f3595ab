"""Sutton & Barto, Example 6.6: Sarsa and Q-learning on the cliff. It needs Gymnasium."""

import sys

import gymnasium
from toolz import pipe

import mcpure as mc

RUNS = 3 if "--quick" in sys.argv else 100
ABOUT = (
    "Each step costs 1, and a fall from the cliff costs 100 and leads back to the start. Both "
    "learners explore with ε = 0.1. Q-learning finds the shortest path, along the edge, and so "
    "falls more often while it explores. Sarsa allows for its own exploring, and keeps away."
)

cliff = mc.from_gymnasium(gymnasium.make("CliffWalking-v1"))
learners = {"Sarsa": mc.Sarsa(0.1, step_size=0.5), "Q-learning": mc.QLearning(0.1, step_size=0.5)}
runs = {
    name: pipe(cliff, mc.repeat(mc.control(learner, episodes=500), seeds=RUNS))
    for name, learner in learners.items()
}
pipe(
    mc.report(ABOUT, runs, title="Example 6.6: cliff walking", window=10),
    mc.save_html("reports/example_6_6.html"),
)
