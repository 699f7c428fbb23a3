"""Every person of a sentence at once: `--scope sentence`."""

from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.features import Feature
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import (
    MAX_WORDS,
    Rewrite,
    read_tree,
    sources,
    spelled_out,
)
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.tree import Node, Tree
from mutatis.counterfactual.walk import Walk, check


def rewrite_people(
    sentence: Sentence,
    feature: Feature,
    language: Language,
    to: str | None = None,
    keep_plurals: bool = False,
) -> Rewrite | Rejection:
    """Each person takes the value `to`, or the other one. The focus is the first to change."""
    try:
        if len(sentence.words) > MAX_WORDS:
            raise Declined("too_long")
        tree = read_tree(sentence, language)
        parts = _mentions(tree, feature, language, to, keep_plurals)
        parts += _second_mentions(tree, feature, language, to, parts)
        return spelled_out(_merged(parts), language)
    except Declined as declined:
        return language.rules.rejection(declined)


def _mentions(
    tree: Tree, feature: Feature, language: Language, to: str | None, keep_plurals: bool
) -> list[Draft]:
    """A draft for each mention of a person that no earlier one has changed."""
    drafts, done = [], set[Node]()
    for word in tree.nodes:
        for source in sources(word, feature, language):
            draft = Draft(tree, word, feature, source)
            context = Context(language, draft, language.values(word)).with_value(source)
            is_kept = keep_plurals and context.values >= language.settings.generic
            if word in done or source == to or is_kept:
                continue
            _change(word, context, done)
            if draft.forms:
                drafts.append(draft)
                done |= draft.forms.keys()
    return drafts


def _second_mentions(
    tree: Tree, feature: Feature, language: Language, to: str | None, parts: list[Draft]
) -> list[Draft]:
    """A word may show two people: "seines" has its owner's stem and its noun's ending."""
    if not language.rules.has("second_mention"):
        return []
    forms = {node: form for part in parts for node, form in part.forms.items()}
    drafts = []
    for word in tree.nodes:
        for source in (value for value in feature.flips if value != to):
            draft = Draft(tree, word, feature, source)
            draft.forms[word] = forms.get(word, word.form)
            Walk(lenient=True).run("second_mention", word, Context(language, draft))
            if word in draft.roles:
                drafts.append(draft)
    return drafts


def _change(word: Node, context: Context, done: set[Node]) -> None:
    """What cannot change stays, but a new form that is in doubt declines the sentence."""
    walk, draft = Walk(lenient=True), context.draft
    walk.run("mention", word, context)
    if walk.agreeing:
        walk.run("after_mention", word, context)
    for node, own in walk.agreeing.items():
        form = next(iter(own.counterparts(node)), None)
        is_title = node is word and own.role == "focus"
        has_capital = node.previous and node.word.form.istitle() and node.upos == "ADJ"
        is_name = not is_title and (node.upos == "PROPN" or has_capital)
        if form and form != node.form and node not in done and not is_name:
            draft.replace(node, form, own.role)
    draft.roles = {node: draft.roles[node] for node in draft.forms}
    if draft.forms:
        check("new_form", draft.changed(), context)
        walk.run("edits", word, context)


def _merged(parts: list[Draft]) -> Draft:
    if not parts:
        raise Declined("no_one_changes")
    first = next((part for part in parts if part.focus in part.forms), parts[0])
    focus = first.focus if first.focus in first.forms else next(iter(first.forms))
    whole = Draft(first.tree, focus, first.flip, first.source)
    for part in parts:
        for node, form in part.forms.items():
            whole.replace(node, form, part.roles[node])
            whole.targets[node] = part.target
        whole.causes |= part.causes
    return whole
