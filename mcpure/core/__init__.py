"""The vocabulary: distributions, environments, policies, episodes, returns and estimates."""
