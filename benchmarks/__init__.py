"""Each case runs in a process of its own and prints one JSON line. `run.py` compares them."""
