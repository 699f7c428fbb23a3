"""Corpora as splits, and the LightningDataModules over them."""
