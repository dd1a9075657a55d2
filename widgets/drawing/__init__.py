"""Turns text into styled lines."""
