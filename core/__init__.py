"""Everything that is not drawn: events, the classifier, the view, the engine and the store."""
