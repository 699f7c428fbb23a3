"""Why a noun gets no pair."""

from dataclasses import dataclass, field
from enum import StrEnum


class Reason(StrEnum):
    """The groups of the rules that decline."""

    NOT_A_NOUN = "not a common noun"
    NOT_A_PERSON = "not a person noun"
    FIXED_GENDER = "fixed gender"
    FALSE_FRIEND = "may name a thing"
    NAME = "tied to a name"
    FIXED_EXPRESSION = "fixed expression"
    NUMERAL = "numeral or quantifier"
    BARE_NOUN = "bare noun"
    ONE_NUMBER = "no other number"
    NEEDS_PLURAL = "context needs a plural"
    COORDINATION = "shared with a conjunct"
    LINKED_NOUN = "tied to a word that cannot change"
    UNKNOWN_FORM = "unknown form"
    DISAGREEMENT = "original does not agree"
    UNCLEAR = "unclear what agrees"
    NO_CHANGE = "nothing would change"
    UNNATURAL = "may be unnatural"
    REPEATED = "flips with another noun"
    OTHER_DIRECTION = "already has that value"
    TOO_LONG = "sentence too long"


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: Reason
    word: str = ""  # the word that stood in the way
    rule: str = field(default="", compare=False)  # its name
    noun: str = field(default="", compare=False)  # the focus, as written
    why: str = field(default="", compare=False)  # the rule's sentence
