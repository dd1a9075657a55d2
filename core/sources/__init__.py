"""Other frameworks: decoders that turn what they send into events, and clients for them."""
