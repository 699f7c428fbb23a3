"""From edited words to real text: contractions, elision, spacing and capitals."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from mutatis.corpus.pairs import Change, Span
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import APOSTROPHES, Node

_INDEX = attrgetter("index")
_TOKEN = attrgetter("token")
_APOSTROPHES = f"'{APOSTROPHES}"


class NewToken(NamedTuple):
    form: str
    nodes: list[Node]
    start: int  # in the new text


class Stretch(NamedTuple):
    """The original tokens `first` to `last`, counted from 0, and what is written instead."""

    first: int
    last: int
    tokens: list[NewToken]
    change: Change


class Surface:
    """A draft spelled out."""

    def __init__(self, draft: Draft, language: Language) -> None:
        self.draft, self._language = draft, language
        self._sentence = sentence = draft.tree.sentence
        self._respell()
        self.stretches: list[Stretch] = []
        self.text, end = "", 0
        for first, last in self._changed_tokens():
            self.text += sentence.text[end : sentence.starts[first]]
            end = self._write(first, last)
        self.text += sentence.text[end:]

    def spans(self, node: Node) -> tuple[Span, Span] | None:
        """The word's place in both texts, unless on one side it is missing or part of a token."""
        token = self._sentence.tokens[node.token]
        if node.part is not None or token.first < token.last or not node.word.id:
            return None
        start = self._sentence.starts[node.token]
        before, shift = (start, start + len(token.form)), 0
        for stretch in self.stretches:
            if stretch.last < node.token:
                shift = stretch.change.after[1] - stretch.change.before[1]
            elif stretch.first <= node.token:
                new = next((new for new in stretch.tokens if new.nodes == [node]), None)
                return (before, (new.start, new.start + len(new.form))) if new else None
        return before, (before[0] + shift, before[1] + shift)

    def _respell(self) -> None:
        draft, forms = self.draft, self.draft.forms
        next_is_edited = False
        first, last = min(map(_INDEX, forms)), max(map(_INDEX, forms))
        for node in reversed(draft.nodes[: bisect_right(draft.nodes, last, key=_INDEX)]):
            is_edited = node in forms
            if is_edited or next_is_edited or node.next in forms:
                form = self._language.respell(node, draft)
                if is_edited or form != node.written:
                    draft.replace(node, form, Role.SPELLING)
                next_is_edited = node in forms
            elif node.index < first:
                break

    def _changed_tokens(self) -> list[tuple[int, int]]:
        """Runs of tokens to write anew. A new contraction joins two tokens in one run."""
        draft, runs = self.draft, []
        for node, form in draft.forms.items():
            if form == node.written:
                continue
            before, after = (draft.preceding(node), draft.following(node)) if form else (None, None)
            first = before if before and self._language.contract(before, node, draft) else node
            last = after if after and self._language.contract(node, after, draft) else node
            if not form and node.next and node.word.form.istitle():
                last = node.next  # which inherits the capital
            runs.append((first.token, last.token))
        merged: list[tuple[int, int]] = []
        for start, end in sorted(runs):
            if merged and start <= merged[-1][1]:
                start, previous_end = merged.pop()
                end = max(end, previous_end)
            merged.append((start, end))
        return merged

    def _write(self, first: int, last: int) -> int:
        """Append the run's new text, and return where the original resumes."""
        sentence, draft = self._sentence, self.draft
        start, end = sentence.starts[first], sentence.starts[last] + len(sentence.tokens[last].form)
        old = sentence.text[start:end]
        start_at = bisect_left(draft.nodes, first, key=_TOKEN)
        nodes = draft.nodes[start_at : bisect_right(draft.nodes, last, start_at, key=_TOKEN)]
        units = list(self._tokens(nodes))
        new, places, elides = "", [], self._language.settings.elides
        for form, _ in units:
            new += " " if new and not (elides and new.endswith("'")) else ""
            places.append(len(new))
            new += form
        if not old.islower():
            new = self._cased(old, new, places[1] if nodes and not nodes[0].word.id else 0, nodes)
        if last + 1 < len(sentence.tokens) and not (new[-1:].isalpha() and old[-1].isalpha()):
            resume = len(sentence.text) - len(sentence.text[end:].lstrip())
            if not new or (elides and new.endswith("'")):
                end = resume
            elif elides and end == resume and old[-1] in _APOSTROPHES:
                new += " "
        if old[0] in _APOSTROPHES and new[:1].isalpha() and self.text[-1:].isalpha():
            new, places = f" {new}", [place + 1 for place in places]  # "dog's", "dogs are"
        if "'" in new:
            new = new.replace("'", _apostrophe(old, sentence.text))

        offset = len(self.text)
        self.text += new
        tokens = [
            NewToken(new[place : place + len(form)], nodes, offset + place)
            for (form, nodes), place in zip(units, places, strict=True)
        ]
        edited = [n for n, f in draft.forms.items() if first <= n.token <= last and f != n.written]
        cause = edited[0]
        if len(edited) > 1:
            cause = min(edited, key=lambda node: draft.roles[node] is Role.SPELLING)
        change = Change(
            cause.word.id,
            (start, end),
            (offset, len(self.text)),
            cause.upos,
            draft.roles[cause].value,
        )
        self.stretches.append(Stretch(first, last, tokens, change))
        return end

    def _cased(self, old: str, new: str, inserted: int, nodes: list[Node]) -> str:
        """`new` starts with so many inserted characters. They take only a sentence's capital."""
        shouting = self.draft.focus.word.form.isupper()
        cased = match_case(old, new, shouting=shouting)
        if (kept := old.partition(" ")[2]) and kept.lower() == new:
            return kept[0].upper() + kept[1:]  # after a deleted article: "A U.S. ship"
        if kept and len(nodes) == 1 and not old.isupper():  # the same, where the word changes
            rest = match_case(kept, new, shouting=shouting)
            cased = cased[:1] + rest[1:]
        if not inserted or (shouting and old.isupper()):
            return cased
        word = nodes[1]
        opens = all(before.upos == "PUNCT" for before in word.words_before())
        if opens and not self._keeps_its_capital(word):
            return cased
        start = new[:inserted].capitalize() if opens and old[0].isupper() else new[:inserted]
        return start + match_case(old, new[inserted:], shouting=False)

    def _keeps_its_capital(self, node: Node) -> bool:
        is_name = node.upos == "PROPN" or node.word.lemma[:1].isupper()
        has_initial = not node.word.form[1:].islower()  # "X-rated", "TV"
        is_name |= node.upos in self._language.settings.capitalised
        return is_name or has_initial or node.form in self._language.words["proper_adjectives"]

    def _tokens(self, nodes: list[Node]) -> Iterator[tuple[str, list[Node]]]:
        draft, language = self.draft, self._language
        while nodes:
            host = nodes[0]
            if len(nodes) == 1:
                yield draft.form(host), nodes
                return
            together = [node for node in nodes if node.token == host.token]
            if len(together) > 1 and together[-1].upos == "PRON" and host.upos != "ADP":
                token = self._sentence.tokens[host.token].form.lower()
                yield language.join_clitics(token, together, draft), together
                nodes = nodes[len(together) :]
            elif len(nodes) > 1 and (whole := language.contract(host, nodes[1], draft)):
                yield whole, nodes[:2]
                nodes = nodes[2:]
            else:
                yield draft.form(host), [host]
                nodes = nodes[1:]


def _apostrophe(old: str, text: str) -> str:
    """The kind that the old words had, or else that of the sentence."""
    if own := next((each for each in old if each in _APOSTROPHES), None):
        return own
    return "’" if "’" in text or ("“" in text and "'" not in text) else "'"


def match_case(model: str, text: str, *, shouting: bool) -> str:
    """Write `text` with the capitals of `model`. A lone capital is all caps only if `shouting`."""
    if model.isupper() and (shouting or sum(map(str.isalpha, model)) > 1):
        return text.upper()
    shared = len(text)
    while not model.lower().startswith(text[:shared]):
        shared -= 1
    if model[shared : shared + 1].isupper() and model[shared - 1 : shared] in ("", "-"):
        return model[:shared] + text[shared : shared + 1].upper() + text[shared + 1 :]
    return model[:shared] + text[shared:]
