"""A model as a graph of heads and MLPs, and effects along its paths and edges."""
