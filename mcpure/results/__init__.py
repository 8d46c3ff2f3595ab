"""What the stages return."""
