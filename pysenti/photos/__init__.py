"""Finding, naming, decoding and splitting photos."""
