"""The stages of a pipeline: play, predict, control."""
