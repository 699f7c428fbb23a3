"""Loading models, finding words among their tokens, and caching their features."""
