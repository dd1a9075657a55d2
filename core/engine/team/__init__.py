"""Loads a team, and checks it as a whole."""
