"""The AG-UI protocol, version 1."""
