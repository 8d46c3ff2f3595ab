"""Simulators made of numba functions, which are played without leaving compiled code."""
