"""Ready-made environments, and adapters for other people's."""
