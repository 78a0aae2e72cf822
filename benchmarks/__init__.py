"""Accuracy, speed and memory beside the peers, and the fit of handful's constants."""
