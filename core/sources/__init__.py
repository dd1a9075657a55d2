"""Decoders that turn what other frameworks send into events."""
