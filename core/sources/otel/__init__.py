"""OpenTelemetry: the traces of any framework, from a file or as a program sends them."""
