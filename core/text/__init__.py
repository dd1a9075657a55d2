"""What may be shown or stored of a text: without escapes, keys or passwords."""
