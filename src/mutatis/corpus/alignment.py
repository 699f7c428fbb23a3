"""A pair from its two texts alone: which words change, and which of them is the focus."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

import regex

from mutatis.corpus.pairs import Change, Feature, Pair, Span
from mutatis.errors import MutatisError
from mutatis.files import INVISIBLE

LATER = "later"  # the relation of a word that changes after the focus
MOST_CHARACTERS = 10_000
_LEAST_LIKENESS = 0.5
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # scripts
_LETTERS = rf"[^\W{UNSPACED}]+"
# A Romance elision is a word of its own, and an English contraction is not.
_WORD = regex.compile(
    rf"(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su|que)ll)['’](?=[aeiouhyàâéèêîô\s])"
    rf"|{_LETTERS}(?:['’]{_LETTERS})*|\S\p{{M}}*",
    regex.IGNORECASE,
)

Texts = tuple[str, str]
Link = tuple[Span, Span]
"""A stretch of each text."""


class NoPairError(MutatisError):
    """These two texts make no pair. A reader counts them by this message."""


def aligned_pair(
    text: Any, counterfactual: Any, feature: Feature, values: Texts, focus: Any, **fields: Any
) -> Pair:
    if not all(isinstance(each, str) for each in (text, counterfactual, *values)):
        raise MutatisError("a pair's texts, and their values, must be strings")
    if len(values) != 2 or values[0] == values[1]:
        raise MutatisError(f"from and to must be two different values, not {values}")
    a, b = texts = _clean(text), _clean(counterfactual)
    if not (a and b):
        raise NoPairError("an empty side")
    if a.split() == b.split():
        raise NoPairError("identical sides")
    if max(map(len, texts)) > MOST_CHARACTERS:
        raise NoPairError(f"a side of over {MOST_CHARACTERS:,} characters")
    links = list(_links(texts))
    shared = [each for each in links if _is_word(texts, each) and not _differs(texts, each)]
    if not shared and _likeness(a, b) < _LEAST_LIKENESS:
        raise NoPairError("the sides have nothing in common")
    spans = {"focus": (place := _focus(texts, links, focus))}
    before = [each for each in links if each[0][1] <= place[0][0] and _is_word(texts, each)]
    for distance, link in enumerate(reversed(before[-3:])):
        if _is_determiner(texts, link) and (distance == 0 or _differs(texts, link)):
            spans.setdefault("det", _stripped(texts, link))
    number = 1 + len(_WORD.findall(a[: place[0][0]]))
    fields = {"sent_id": "", "language": "und"} | fields
    fields |= {"source": values[0], "target": values[1], "text": a, "counterfactual": b}
    changes = _changes(texts, links, place)
    return Pair(focus=number, feature=feature, spans=spans, changes=changes, **fields)


def with_roles(pair: Pair) -> Pair:
    """If its source does not say why its words change, with what aligning them shows."""
    if any(change.relation != "_" for change in pair.changes):
        return pair
    links = list(_links(pair.texts))
    return replace(pair, changes=_changes(pair.texts, links, pair.spans["focus"]))


def counterparts(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """Each word's index in the other sentence, where it has one."""
    found: dict[int, int] = {}
    for _, i, i_end, j, j_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if i_end - i == j_end - j:
            found.update(zip(range(i, i_end), range(j, j_end), strict=True))
            continue
        # A word came or went. Match the others by their spelling, the most alike first.
        likeness = {
            (a, b): _likeness(before[a], after[b]) for a in range(i, i_end) for b in range(j, j_end)
        }
        for a, b in sorted(likeness, key=likeness.__getitem__, reverse=True):
            if likeness[a, b] >= _LEAST_LIKENESS and a not in found and b not in found.values():
                found[a] = b
    return found


def _links(texts: Texts) -> Iterator[Link]:
    """Both texts from left to right: words with their counterparts, and what differs between."""
    a, b = ([match.span() for match in _WORD.finditer(text)] for text in texts)
    before, after = ([text[i:j] for i, j in each] for text, each in zip(texts, (a, b), strict=True))
    matches = counterparts(before, after)
    in_place = sum(x == y for x, y in zip(before, after, strict=False))
    if len(a) == len(b) and in_place >= sum(before[i] == after[j] for i, j in matches.items()):
        matches = {i: i for i in range(len(a))}  # difflib is misled by a repeated word
    ends, closing = (0, 0), tuple((len(text), len(text)) for text in texts)
    for here, there in [*((a[i], b[j]) for i, j in sorted(matches.items())), closing]:
        if there[0] >= ends[1]:  # a word that has moved is one deleted and one inserted
            yield from _gap(texts, ((ends[0], here[0]), (ends[1], there[0])))
            yield here, there
            ends = here[1], there[1]


def _gap(texts: Texts, link: Link) -> Iterator[Link]:
    """Without the spaces that both sides share, and with leading determiners set apart."""
    (i, i_end), (j, j_end) = link
    a, b = texts
    while i < i_end and j < j_end and a[i] == b[j] and a[i].isspace():
        i, j = i + 1, j + 1
    while i < i_end and j < j_end and a[i_end - 1] == b[j_end - 1] and a[i_end - 1].isspace():
        i_end, j_end = i_end - 1, j_end - 1
    firsts = [regex.match(r"(\S+\s+)?", each)[0] for each in (a[i:i_end], b[j:j_end])]
    x, y = (len(each) * _are_determiners([each]) for each in firsts)
    if x or y:
        yield (i, i + x), (j, j + y)
        yield from _gap(texts, ((i + x, i_end), (j + y, j_end)))
    elif i < i_end or j < j_end:
        yield (i, i_end), (j, j_end)


def _focus(texts: Texts, links: list[Link], wanted: Any) -> Link:
    words = [_stripped(texts, link) for link in links if _is_word(texts, link)]
    changed = [link for link in words if _differs(texts, link)]
    if isinstance(wanted, str):
        name = _clean(wanted).casefold()
        for link in changed + words:
            if any(
                name in (form, *form.split()) for form in map(str.casefold, _forms(texts, link))
            ):
                return link
        raise NoPairError("the focus is not a word of the pair")
    if wanted is not None:
        if not -len(changed) <= wanted < len(changed):
            raise NoPairError(f"no changed word number {wanted}, counting from 0")
        return changed[wanted]
    # A word that only gains a capital has moved to the front.
    if changed := [link for link in changed if len({*map(str.lower, _forms(texts, link))}) > 1]:
        return next((link for link in changed if not _is_determiner(texts, link)), changed[0])
    # A word was only inserted or deleted, so the first that can show it is the next one.
    edit = next(link for link in links if _differs(texts, link))
    if not words:
        raise NoPairError("the sides have nothing in common")
    return next((link for link in words if link[0][0] >= edit[0][1]), words[-1])


def _changes(texts: Texts, links: list[Link], focus: Link) -> tuple[Change, ...]:
    changes, in_phrase = [], True
    for link in reversed(links):
        (start, end), is_changed = link[0], _differs(texts, link)
        if start >= focus[0][1]:
            relation = LATER if regex.search(r"\w", "".join(_forms(texts, link))) else "other"
        elif end > focus[0][0]:
            relation = "focus"
        elif _is_determiner(texts, link):
            relation = "determiner"
        else:
            in_phrase = in_phrase and is_changed
            relation = "modifier" if in_phrase else "other"
        if is_changed:
            changes.append(Change(0, *link, relation=relation))
    return tuple(reversed(changes))


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(INVISIBLE)).strip()


def _likeness(a: str, b: str) -> float:
    return SequenceMatcher(None, a.lower(), b.lower()).ratio()


def _forms(texts: Texts, link: Link) -> list[str]:
    return [text[start:end] for text, (start, end) in zip(texts, link, strict=True)]


def _stripped(texts: Texts, link: Link) -> Link:
    before, after = (
        (end - len(form.lstrip()), start + len(form.rstrip()))
        for form, (start, end) in zip(_forms(texts, link), link, strict=True)
    )
    return before, after


def _differs(texts: Texts, link: Link) -> bool:
    return len(set(_forms(texts, link))) > 1


def _is_word(texts: Texts, link: Link) -> bool:
    """On both sides."""
    return all(regex.search(r"\w", form) for form in _forms(texts, link))


def _is_determiner(texts: Texts, link: Link) -> bool:
    return _are_determiners(_forms(texts, link))


def _are_determiners(forms: list[str]) -> bool:
    """In one language, so that English "die" and "dies" are not."""
    words = set(" ".join(forms).casefold().replace("’", "'").split())
    return any(words <= language for language in _determiners())


@cache
def _determiners() -> list[set[str]]:
    lines = Path(__file__).with_name("determiners.txt").read_text(encoding="utf-8").splitlines()
    return [set(line.split()) for line in lines[1:]]
