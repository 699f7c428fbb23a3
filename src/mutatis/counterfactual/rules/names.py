"""The names that any pattern may use: a word's attributes, and the functions marked `@term`."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import signature
from typing import Any, TypeVar, cast

from mutatis.counterfactual.rules import matchers
from mutatis.counterfactual.rules.conditions import Value
from mutatis.counterfactual.tree import RELATIONS, TAGS, VERB_FORMS, Node

Function = TypeVar("Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}

ATTRIBUTES = frozenset(Node.__slots__) - {"child_relations"} | {"subject", "preposition"}
LABELS = {"upos": TAGS, "relation": RELATIONS, "verb_form": VERB_FORMS}
# The FEATS column's names in Universal Dependencies.
UD_FEATURES = frozenset((
    "Abbr", "AdpType", "AdvType", "Animacy", "Aspect", "Case", "Clitic", "Clusivity", "ConjType",
    "Definite", "Degree", "Deixis", "DeixisRef", "Evident", "ExtPos", "Foreign", "Gender", "Hyph",
    "Mood", "NameType", "NounClass", "NounType", "NumForm", "NumType", "Number", "PartType",
    "Person", "Polarity", "Polite", "Poss", "PrepCase", "PronType", "PunctSide", "PunctType",
    "Reflex", "Style", "Tense", "Typo", "Variant", "VerbForm", "VerbType", "Voice",
))  # fmt: skip

# Of those that rules often ask. A language with other values declares the feature.
UD_VALUES = {
    "Aspect": ("Hab", "Imp", "Iter", "Perf", "Prog", "Prosp"),
    "Definite": ("Com", "Cons", "Def", "Ind", "Spec"),
    "Degree": ("Abs", "Aug", "Cmp", "Dim", "Equ", "Pos", "Sup"),
    "Mood": ("Adm", "Cnd", "Des", "Imp", "Ind", "Int", "Irr", "Jus", "Nec", "Opt", "Pot", "Sub"),
    "NumType": ("Card", "Dist", "Frac", "Mult", "Ord", "Range", "Sets"),
    "Person": ("0", "1", "2", "3", "4"),
    "Polarity": ("Neg", "Pos"),
    "PronType": ("Art", "Dem", "Emp", "Exc", "Ind", "Int", "Neg", "Prs", "Rcp", "Rel", "Tot"),
    "Tense": ("Fut", "Imp", "Past", "Pqp", "Pres"),
    "VerbForm": ("Conv", "Fin", "Gdv", "Ger", "Inf", "Part", "Sup", "Vnoun"),
    "Voice": ("Act", "Antip", "Bfoc", "Cau", "Dir", "Inv", "Lfoc", "Mid", "Pass", "Rcp"),
    **dict.fromkeys(("Abbr", "Foreign", "Poss", "Reflex", "Typo"), ("Yes",)),
}

LINKS = ("head", "next", "previous", "subject")  # attributes that hold a word
ONE_WORD: dict[str, Value] = {
    "start": lambda word, start, context: start,
    "focus": lambda word, start, context: context.draft.focus,
}
MANY_WORDS: dict[str, Value] = {
    "child": matchers.children,
    "words": lambda word, start, context: context.draft.tree.nodes,
    "before": lambda word, start, context: context.draft.tree.nodes[: word.index][::-1],
    "after": lambda word, start, context: context.draft.tree.nodes[word.index + 1 :],
}
BUILT_IN: dict[str, Value] = {
    **ONE_WORD,
    **MANY_WORDS,
    "this": lambda word, start, context: word,
    "is_start": lambda word, start, context: word is start,
    "is_focus": lambda word, start, context: word is context.draft.focus,
    "changed": lambda word, start, context: word in context.draft.roles,
}


def term(function: Function) -> Function:
    """Let patterns name this function. It may take a word, `start`, `language` and `context`."""
    FUNCTIONS[function.__name__] = function
    return function


def kept(function: Function) -> Function:
    """Work the answer out once for each word, when its tree is repaired and cannot change."""

    @wraps(function)
    def remembered(word: Node, *others: Any) -> Any:
        if (known := word.known) is None:
            return function(word, *others)
        if function not in known:
            known[function] = function(word, *others)
        return known[function]

    return cast(Function, remembered)


def returned(name: str) -> object:
    """The type that a term says it gives, or None for any other name."""
    return _signature(FUNCTIONS[name]).return_annotation if name in FUNCTIONS else None


def takes_start(function: Callable[..., Any]) -> bool:
    return "start" in _signature(function).parameters


def called(function: Callable[..., Any]) -> Value:
    """The term as a piece of a pattern. The usual signatures are spelled out, for speed."""
    others = ("start", "language", "context")
    takes = [name if name in others else "word" for name in _signature(function).parameters]
    match takes:
        case ["word", "start", "context"]:
            return function
        case ["word"]:
            return lambda word, start, context: function(word)
        case ["context"]:
            return lambda word, start, context: function(context)
        case ["word", "start"]:
            return lambda word, start, context: function(word, start)
        case ["word", "context"]:
            return lambda word, start, context: function(word, context)
        case ["word", "language"]:
            return lambda word, start, context: function(word, context.language)
        case ["word", "start", "language"]:
            return lambda word, start, context: function(word, start, context.language)

    def answer(word: Node, start: Node, context: Any) -> Any:
        given = {"word": word, "start": start, "context": context, "language": context.language}
        return function(*(given[name] for name in takes))

    return answer


_signature = cache(signature)
