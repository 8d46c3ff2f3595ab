"""Strategies for casino Blackjack. Their public names are in `mcpure.envs.casino`."""
