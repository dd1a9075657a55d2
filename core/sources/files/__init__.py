"""Replays files and pipes."""
