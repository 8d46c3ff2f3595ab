"""Tasks, policies and episodes as arrays."""
