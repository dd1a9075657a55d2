"""The panes that show one stream's messages and state."""
