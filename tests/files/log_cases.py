"""What the tests of logs share."""

import json

HEADER = "episode,state,action,reward\n"


def lines(*rows):
    """JSON Lines. Each row says how it differs from a plain step; None is an empty line."""
    base = {"episode": 1, "state": "a", "action": 0, "reward": 1}
    return "".join("\n" if row is None else json.dumps(base | row) + "\n" for row in rows)


def rewards(episodes):
    return [episode.rewards for episode in episodes]
