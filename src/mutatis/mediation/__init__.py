"""Causal mediation analysis: which parts of a model carry the effect of an edit to its input."""

from mutatis.mediation.api import Mediation, mediate
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.sites import Site, Unit

__all__ = ["Mediation", "Site", "Unit", "intervene", "mediate", "record"]
