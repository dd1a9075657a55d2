"""Readers of JSON, YAML and server-sent events, and the one way from bytes to text."""
