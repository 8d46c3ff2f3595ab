"""One file for each box of Sutton & Barto."""
