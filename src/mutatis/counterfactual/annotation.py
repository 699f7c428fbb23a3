"""The counterfactual as a Sentence: new forms, features, ids and multiword tokens."""

import re
from collections.abc import Iterator, Mapping

from mutatis.corpus.sentence import ORIGINAL_COMMENT, Sentence, Token, Word
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.surface import NewToken, Surface, match_case
from mutatis.counterfactual.tree import Node

FOCUS_COMMENT = "focus"

_ENHANCED_HEAD = re.compile(r"(?:^|(?<=\|))\d+")


def annotate(surface: Surface, language: Language, original_id: str) -> Sentence:
    draft = surface.draft
    original = draft.tree.sentence
    pieces = list(_pieces(surface, language))
    # Until here a word keeps its original id, and a word that is new has 0.
    old_words = [word for _, _, words in pieces for word in words]
    new_ids = {word.id: place for place, word in enumerate(old_words, start=1)} | {0: 0}
    for word in original.words:
        new_ids.setdefault(word.id, new_ids.get(word.head, 0))  # a deleted word

    is_enhanced = all(word.deps != "_" for word in original.words)
    words: list[Word] = []
    tokens: list[Token] = []
    for token, start, parts in pieces:
        end = start + len(token.form)
        misc = _with_spacing(token.misc, joined=bool(surface.text[end : end + 1].strip()))
        tokens.append(Token(len(words) + 1, len(words) + len(parts), token.form, misc))
        for word in parts:
            is_loose = is_enhanced and word.deps == "_"  # a new word joins the enhanced graph too
            words.append(
                word._replace(
                    id=len(words) + 1,
                    head=new_ids[word.head],
                    deps=_renumber(
                        f"{word.head}:{word.deprel}" if is_loose else word.deps, new_ids
                    ),
                    misc=misc if len(parts) == 1 else _with_spacing(word.misc, joined=False),
                )
            )
    focus = new_ids[draft.focus.word.id]
    words[focus - 1] = _as_focus(words[focus - 1], draft, language)
    empty_nodes = tuple(
        (_renumber(row[0], new_ids), *row[1:8], _renumber(row[8], new_ids), row[9])
        for row in original.empty_nodes
    )
    comments = (
        *(f"{key} = {value}" for key, value in original.labels.items()),
        f"{ORIGINAL_COMMENT} = {original_id}",
        f"feature = {draft.feature}",
        f"{FOCUS_COMMENT} = {focus}",
    )
    return Sentence(
        f"{original.sent_id}-{draft.feature}-{draft.focus.word.id}",
        surface.text,
        tuple(words),
        tuple(tokens),
        tuple(start for _, start, _ in pieces),
        comments,
        empty_nodes,
    )


def _pieces(surface: Surface, language: Language) -> Iterator[tuple[Token, int, list[Word]]]:
    """Each token of the new text, with its start and its words."""
    draft = surface.draft
    original = draft.tree.sentence
    stretches = {stretch.first: stretch for stretch in surface.stretches}
    place = shift = 0
    while place < len(original.tokens):
        if stretch := stretches.get(place):
            for new in stretch.tokens:
                words = [_rewritten(node, new, draft, language) for node in new.nodes]
                misc = words[0].misc if len(words) == 1 else "_"
                yield Token(0, 0, new.form, misc), new.start, words
            place, shift = stretch.last + 1, stretch.change.after[1] - stretch.change.before[1]
        else:
            token = original.tokens[place]
            words = [
                _with_feature(word, draft) if draft.tree.by_id[word.id] in draft.forms else word
                for word in original.words[token.first - 1 : token.last]
            ]
            yield token, original.starts[place] + shift, words
            place += 1


def _rewritten(node: Node, token: NewToken, draft: Draft, language: Language) -> Word:
    word, form = node.word, draft.form(node)
    if len(token.nodes) == 1:
        form = token.form
    elif node is token.nodes[0] or token.form.isupper():
        form = match_case(token.form, form, shouting=token.form.isupper())
    if node.part is not None and node.upos not in ("VERB", "AUX"):
        head = node.head.word.id if node.part and node.head else word.head
        word_id = 0 if node.part else word.id
        word = Word(word_id, form, node.lemma, node.upos, "_", {}, head, node.relation)
    if node not in draft.forms:
        return word._replace(form=form)
    if paradigm := language.paradigm(node, draft.feature):
        if paradigm.shows(draft.form(node), draft.flip):
            word = word._replace(feats={**word.feats, draft.flip.column: draft.target_of(node)})
        # A lemma that shows the old value, as "madre" does, follows the noun.
        if node.upos == "NOUN" and language.persons.paradigm(node.form, draft.flip):
            for cell in paradigm.readings(node.lemma, paradigm.columns[0] - draft.flip.values):
                if paradigm.shows(node.lemma, draft.flip):
                    word = word._replace(lemma=paradigm.spellings(draft.flipped(cell, node))[0])
    # A language-specific tag may spell out the old value.
    xpos = word.xpos if word.xpos.isupper() and word.xpos.isalpha() else "_"
    return _with_feature(word, draft)._replace(form=form, xpos=xpos)


def _with_feature(word: Word, draft: Draft) -> Word:
    name = draft.flip.column
    if name in word.feats or word.id == draft.focus.word.id:
        return word._replace(
            feats={**word.feats, name: draft.target_of(draft.tree.by_id.get(word.id))}
        )
    return word


def _as_focus(word: Word, draft: Draft, language: Language) -> Word:
    """With what it takes to flip back: "les chats" would not tell the way to "le chat"."""
    paradigm, form = language.paradigm(draft.focus, draft.feature), draft.form(draft.focus)
    features = [feature for feature in language.features.values() if feature.column]
    shown = {paradigm.shows(form, feature) for feature in features} if paradigm else set()
    values = draft.flipped(language.values(draft.focus)) - shown
    feats = {feature.column: value for feature in features for value in values & feature.values}
    marks = [mark for mark in draft.marks if mark not in word.misc]
    misc = "|".join((*marks, word.misc)).removesuffix("|_")
    return word._replace(feats={**word.feats, **feats}, misc=misc)


def _with_spacing(misc: str, *, joined: bool) -> str:
    if ("SpaceAfter=No" in misc) == joined:
        return misc
    items = [item for item in misc.split("|") if item not in ("_", "SpaceAfter=No")]
    return "|".join(items + ["SpaceAfter=No"] * joined) or "_"


def _renumber(column: str, new_ids: Mapping[int, int]) -> str:
    if column == "_":
        return column
    return _ENHANCED_HEAD.sub(lambda old: str(new_ids.get(int(old[0]), old[0])), column)
