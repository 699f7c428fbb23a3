"""The commands. Nothing else imports Hydra."""
