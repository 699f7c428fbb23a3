"""Along which paths and edges the effect of an edit travels."""
