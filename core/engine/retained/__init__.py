"""Admits requests to retained agents, and queues their turns."""
