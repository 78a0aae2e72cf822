"""Trains the head that the tagger ships with."""
