"""What the tests of logs share."""

import json

import mcpure as mc

HEADER = "episode,state,action,reward\n"
CLEAN = HEADER + "1,é,0,0.5\n1,b,1,-1250.25\n2,b,0,2\n"
EPISODES = [
    mc.Episode.from_steps([("é", 0, 0.5), ("b", 1, -1250.25)]),
    mc.Episode.from_steps([("b", 0, 2)]),
]


def lines(*rows):
    """JSON Lines. Each row says how it differs from a plain step; None is an empty line."""
    base = {"episode": 1, "state": "a", "action": 0, "reward": 1}
    return "".join("\n" if row is None else json.dumps(base | row) + "\n" for row in rows)


def rewards(episodes):
    return [episode.rewards for episode in episodes]
