"""What users pipe: playing, folding and control."""
