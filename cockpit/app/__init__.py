"""The terminal app, its dialogs and the picker."""
