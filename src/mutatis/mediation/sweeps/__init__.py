"""Lists of patches over many examples: by head, neuron, token and direction."""
