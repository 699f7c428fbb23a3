"""The record that every job ends in, and its folder on disk."""
