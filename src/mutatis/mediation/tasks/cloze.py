"""From a pair to a test of agreement: hide a word that agrees with the noun, and compare forms."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from mutatis.corpus.pairs import Change, Pair, Span
from mutatis.errors import MutatisError
from mutatis.mediation.tasks.alignment import align
from mutatis.mediation.tasks.examples import Example, InputPair, Region, Term, Text, UnusablePrompt
from mutatis.mediation.tasks.words import contrast_inputs
from mutatis.models.alignment import Ids, Tokens, tokenize
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.words import marks_its_end

Relation = Literal["modifier", "predicate", "participle", "verb", "auxiliary", "later"]
RELATIONS = get_args(Relation)
_PHRASE = ("focus", "determiner", "modifier")
_TARGET_TAGS = ("ADJ", "VERB", "AUX")


@dataclass(frozen=True)
class Cloze:
    """One test, on both texts. The outcome is the log-odds of the second form over the first."""

    pair: Pair
    target: Change
    passes: tuple[InputPair, ...]
    """A whole word takes several inputs. Each is patched wherever the target is predicted."""
    nouns: tuple[tuple[range, range], ...]
    """For each pass, the noun's tokens in both texts."""
    forms: tuple[Ids, Ids]
    label: int
    """1 if the first text's noun has the contrast's first value."""

    @property
    def distance(self) -> int:
        """In words of the original; 1 for a neighbour of the noun."""
        first, second = sorted([self.pair.spans["focus"][0], self.target.before])
        return 1 + len(re.findall(r"\w+", self.pair.text[first[1] : second[0]]))

    @property
    def length(self) -> int:
        return self.example().length

    def example(self, at_noun: bool = False) -> Example:
        """Heads are patched at the target; vectors there too, or at the noun's last subword."""
        return Example(
            tuple(
                run._replace(vectors_at=((here[-1], there[-1]),)) if at_noun else run
                for run, (here, there) in zip(self.passes, self.nouns, strict=True)
            )
        )

    def reversed(self) -> "Cloze":
        """The same test, starting from the other text."""
        return replace(
            self,
            passes=tuple(run.reversed().negated() for run in self.passes),
            nouns=tuple((there, here) for here, there in self.nouns),
            forms=self.forms[::-1],
            label=1 - self.label,
        )

    def to_dict(self, model: LanguageModel) -> dict[str, Any]:
        """The pair, with the inputs and the two forms' tokens as the model has them."""
        tokenizer, run, is_turned = model.tokenizer, self.passes[0], self.label != self.pair.label
        inputs, more = [text.ids for text in run[:2]], {}
        if model.is_decoder:
            inputs = [ids[: last + 1] for ids, last in zip(inputs, run.heads_at[0], strict=True)]
            gap = " " * self.pair.text[: self.target.before[0]].endswith(" ")
            contexts = [tokenizer.backend_tokenizer.decode(ids) + gap for ids in inputs]
            more["contexts"] = contexts[::-1] if is_turned else contexts
        return self.pair.to_dict() | {
            "starts_from": "counterfactual" if is_turned else "text",
            "relation": self.target.relation,
            "distance": self.distance,
            **more,
            "forms": _forms(self.pair, self.target),
            "inputs": [tokenizer.decode(ids) for ids in inputs],
            "candidates": [" ".join(tokenizer.convert_ids_to_tokens(ids)) for ids in self.forms],
        }


def targets(pair: Pair, relations: Collection[str] = RELATIONS) -> list[Change]:
    """The verbs, participles and adjectives that change with the noun, each a word of its own.

    In a pair with no tree, they are the "later" words that change.
    """
    return [
        change
        for change in pair.changes
        if change.relation in relations
        and (change.upos in _TARGET_TAGS or change.relation == "later")
        and all(len(form.split()) == 1 for form in _forms(pair, change))
        and not _overlap(change.before, pair.spans["focus"][0])
    ]


def make_cloze(
    model: LanguageModel,
    pair: Pair,
    target: Change,
    context: int | None = None,
    mask_phrase: bool = False,
) -> Cloze:
    """The test of one of `targets(pair)`, or UnusablePrompt with the reason why there is none.

    `context` words are kept on each side of the noun and the target, or with None all. With
    `mask_phrase`, a masked model loses the noun's determiners and modifiers as cues too.
    """
    tokenizer, objective = model.tokenizer, family_of(model.network).objective
    if objective in ("permutation", "seq2seq"):
        raise MutatisError(f"agreement needs a masked model or a decoder, not {model.name}")
    if objective == "masked" and tokenizer.mask_token_id is None:
        raise MutatisError("a masked model needs a tokenizer with a mask token")
    causal, nouns = objective == "causal", pair.spans["focus"]
    if causal and target.before < nouns[0]:
        raise UnusablePrompt("the target comes before the noun")
    windows = _windows(pair, target, context)
    visible = (windows[0][0], target.before[0] if causal else windows[0][1])
    hidden = _give_aways(pair, target, visible, mask_phrase and not causal)
    if hidden and (causal or not all(all(_forms(pair, change)) for change in hidden)):
        raise UnusablePrompt("another word gives the answer away, and cannot be masked")

    sides, spans = tokenize(tokenizer, pair.texts, model.frame), _word_spans(pair, target)
    first, second = map(_form, sides, pair.texts, spans)
    if tokenizer.unk_token_id in (*first, *second):
        raise UnusablePrompt("the target is outside the model's vocabulary")
    if first == second:
        raise UnusablePrompt("the target's two forms are the same tokens")
    mask = None if causal else tokenizer.mask_token_id
    for change in hidden:
        both = zip(sides, _word_spans(pair, change), strict=True)
        sides = [tokens.replacing(span, [tokenizer.mask_token_id]) for tokens, span in both]

    passes, places = [], []
    ends = all(map(marks_its_end, _forms(pair, target)))
    for filling, readings in contrast_inputs(first, second, mask, ends).items():
        texts, shown, noun_tokens, predicting = [], [], [], []
        for side, tokens in enumerate(sides):
            tokens = _within(tokens.replacing(spans[side], filling), windows[side])
            word = tokens.of(spans[side])
            ids = tuple(tokens.ids[: word.stop] if causal else tokens.ids)
            if len(ids) > model.max_tokens:
                raise UnusablePrompt(f"longer than the model's limit of {model.max_tokens} tokens")
            texts.append(Text(ids, tuple(Term(word.start + k, t, w) for k, t, w in readings)))
            shown.append(tokens[: len(ids)])
            noun_tokens.append(tokens.of(nouns[side]))
            predicting.append(range(word.start - causal, word.stop))
        if not all(noun_tokens):
            raise UnusablePrompt("the noun has no token")
        if texts[0].ids == texts[1].ids:
            raise UnusablePrompt("no word that the model sees shows the edit")
        at = tuple(zip(*predicting, strict=True))
        run = InputPair(texts[0], texts[1], at, at, align(pair.texts, shown).paired)
        passes.append(run._replace(regions=_roles(run.shared_opening, noun_tokens, predicting)))
        places.append((noun_tokens[0], noun_tokens[1]))
    return Cloze(pair, target, tuple(passes), tuple(places), (first, second), pair.label)


def _roles(shared: int, nouns: list[range], targets: list[range]) -> tuple[Region, ...]:
    """The determiner is whatever changes before the noun, and the last predicts the target."""
    spans: dict[str, list[range]] = {"determiner": [], "noun": [], "between": [], "last": []}
    for noun, target in zip(nouns, targets, strict=True):
        is_after = target.stop > noun.stop
        spans["determiner"].append(range(shared if is_after else noun.start, noun.start))
        spans["noun"].append(noun)
        between = (noun.stop, target.start) if is_after else (target.stop, noun.start)
        spans["between"].append(range(*between))
        spans["last"].append(range(0) if target.start in noun else target)
    return tuple(Region(role, tuple(here), tuple(there)) for role, (here, there) in spans.items())


def _give_aways(pair: Pair, target: Change, visible: Span, mask_phrase: bool) -> list[Change]:
    """The visible changes that are no part of the edit."""
    found, is_edit = [], False
    for change in sorted(pair.changes, key=lambda change: change.before, reverse=True):
        if _overlap(change.before, pair.spans["focus"][0]):
            is_edit = True
            if mask_phrase and any(" " in form for form in _forms(pair, change)):
                raise UnusablePrompt("another word gives the answer away, and cannot be masked")
        elif change.relation != "spelling":  # which goes with the next word: "s'est", "se sont"
            is_edit = change.relation in _PHRASE and change != target and not mask_phrase
        start, end = change.before
        is_visible = start < visible[1] and (end > visible[0] or start >= visible[0])
        if is_visible and not is_edit and change != target:
            found.append(change)
    return found


def _windows(pair: Pair, target: Change, context: int | None) -> tuple[Span, Span]:
    """The same stretch of both texts: the noun, its determiners, the target and their context."""
    if context is None:
        return (0, len(pair.text)), (0, len(pair.counterfactual))
    core = [pair.spans["focus"][0], target.before]
    core += [change.before for change in pair.changes if change.relation == "determiner"]
    words = [match.span() for match in re.finditer(r"\S+", pair.text)]
    inside = [k for k, word in enumerate(words) if any(_overlap(word, span) for span in core)]
    words = words[max(0, inside[0] - context) : inside[-1] + context + 1]
    window = words[0][0], words[-1][1]
    reached = [window, *(c.before for c in pair.changes if _overlap(c.before, window))]
    start, end = min(span[0] for span in reached), max(span[1] for span in reached)

    def moved(place: int) -> int:
        earlier = [change for change in pair.changes if change.before[0] < place]
        return place + sum(c.after[1] - c.after[0] - c.before[1] + c.before[0] for c in earlier)

    return (start, end), (moved(start), moved(end))


def _form(tokens: Tokens, text: str, span: Span) -> Ids:
    if not (word := tokens.of(span)):
        raise UnusablePrompt("the target has no token")
    start, end = tokens.offsets[word[0]][0], tokens.offsets[word[-1]][1]
    if (text[start : span[0]] + text[span[1] : end]).strip():
        raise UnusablePrompt("the target shares a token with its neighbour")
    return tuple(tokens.ids[word.start : word.stop])


def _within(tokens: Tokens, window: Span) -> Tokens:
    """The window's tokens, between the special ones."""
    plain, inside = tokens.of((0, max(end for _, end in tokens.offsets))), tokens.of(window)
    kept = [k for k in range(len(tokens.ids)) if k in inside or k not in plain]
    return Tokens([tokens.ids[k] for k in kept], [tokens.offsets[k] for k in kept])


def _word_spans(pair: Pair, change: Change) -> list[Span]:
    """Without the space after the word, and with the one before it, which may be a token."""
    return [
        (start - text[:start].endswith(" "), start + len(text[start:end].rstrip()))
        for text, (start, end) in zip(pair.texts, (change.before, change.after), strict=True)
    ]


def _forms(pair: Pair, change: Change) -> list[str]:
    spans = change.before, change.after
    return [text[slice(*span)].strip() for text, span in zip(pair.texts, spans, strict=True)]


def _overlap(first: Span, second: Span) -> bool:
    return max(first[0], second[0]) < min(first[1], second[1])
