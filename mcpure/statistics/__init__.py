"""From samples to means and standard errors."""
