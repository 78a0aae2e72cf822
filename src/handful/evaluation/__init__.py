"""How good a model is: the check, its page and its metrics."""
