"""Reads a view, and never changes it."""
