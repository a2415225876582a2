"""Users' files, named corpora, splits, tokens and packing. Nothing here uses JAX."""
