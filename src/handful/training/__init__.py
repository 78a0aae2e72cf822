"""The classic few-shot methods: one short loop, and one file a paper."""
