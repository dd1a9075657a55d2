"""Findings: signs in a thread of a bug in the team, or in its framework. One rule a file."""
