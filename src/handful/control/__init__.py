"""Policies that adapt to a new task of a family of Gymnasium environments."""

from handful.checks import require_extra

require_extra("rl", "Learning in environments", "gymnasium")
