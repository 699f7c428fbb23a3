"""The frozen encoder, which fills the feature cache."""
