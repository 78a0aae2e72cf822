"""Learn classes of text or pictures from their names, one example or a few."""
