"""The journal, where every run is kept."""
