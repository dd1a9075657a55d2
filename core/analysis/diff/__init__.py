"""Lines up two threads, and says how they differ and what caused it."""
