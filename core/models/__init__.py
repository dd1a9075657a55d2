"""Models that agents call."""
