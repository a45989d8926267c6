"""A small network that tells three interleaved spirals apart."""
