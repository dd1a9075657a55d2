"""The Agent Development Kit: its API server, streams and sessions."""
