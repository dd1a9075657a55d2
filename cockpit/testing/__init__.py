"""The `cockpit` fixture for pytest."""
