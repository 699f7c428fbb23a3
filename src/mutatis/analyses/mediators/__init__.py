"""Which tokens, heads and neurons carry the effect of an edit."""
