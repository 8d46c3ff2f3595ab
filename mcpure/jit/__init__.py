"""Compiling kernels, and the random bits that they draw."""
