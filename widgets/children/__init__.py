"""The panes that show all children."""
