"""One LightningModule evaluator for each analysis."""
