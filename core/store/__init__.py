"""The journal, where every thread is kept."""
