"""Weights & Biases. Nothing else imports wandb."""
