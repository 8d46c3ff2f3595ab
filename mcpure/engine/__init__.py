"""Arrays and compiled kernels that tabulate, sample and fold any finite environment."""
