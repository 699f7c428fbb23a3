"""What is asked of a model: prompts and clozes as token ids, their alignment, and the outcome."""
