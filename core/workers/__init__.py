"""Runs teams on many machines, on DBOS and PostgreSQL (the `workers` extra)."""
