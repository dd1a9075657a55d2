"""How the runs of a fork are answered from the record of its origin."""
