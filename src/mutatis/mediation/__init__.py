"""Causal mediation analysis: which parts of a model carry the effect of an edit to its input."""

from mutatis.mediation.api import Mediation, mediate
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.sites import SITE_KINDS, Site, SiteKind, Unit
from mutatis.mediation.sources import Source, Step, Zero

__all__ = [
    "SITE_KINDS",
    "Basis",
    "Intervention",
    "Mediation",
    "Site",
    "SiteKind",
    "Source",
    "Step",
    "Unit",
    "Zero",
    "intervene",
    "mediate",
    "record",
]
