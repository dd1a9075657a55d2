"""Makes one tool, and calls it."""
