"""Training a probe, and testing a stored one."""
