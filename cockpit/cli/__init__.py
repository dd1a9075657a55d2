"""The commands. Each imports the engine only if it runs it, as that is slow to load."""
