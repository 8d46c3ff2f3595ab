"""Sources of episodes: one for each kind of environment."""
