"""The bundled orchestration core."""
