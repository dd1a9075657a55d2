"""Makes a new thread from the record of another, with changes."""
