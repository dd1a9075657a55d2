"""The one implementation of the Host, and what the agents of a run share."""
