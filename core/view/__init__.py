"""A pure fold from events to what is shown."""
