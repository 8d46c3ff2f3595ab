"""Dealing deck games from shoes, in kernels that know no game."""
