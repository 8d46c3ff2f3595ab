"""Reading and writing logged episodes."""
