"""Sentences, pairs and prompts: records, readers, writers and downloads."""
