"""Files that earlier releases wrote. They are never changed: a new format adds its own."""
