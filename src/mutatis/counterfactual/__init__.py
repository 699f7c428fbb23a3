"""Minimal pairs from parsed sentences: one noun changes, and so does all that agrees with it."""

from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rewriter import intervene
from mutatis.counterfactual.stream import augment

__all__ = ["Reason", "Rejection", "augment", "intervene"]
