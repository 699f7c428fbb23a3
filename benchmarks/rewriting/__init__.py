"""The quality and speed of the rewriter: `python -m benchmarks.rewriting`."""
