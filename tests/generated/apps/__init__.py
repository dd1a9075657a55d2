"""Composes apps at random. This runs in each framework's environment, without Cockpit."""
