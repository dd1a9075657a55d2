"""Drives a thread on another framework's server."""
