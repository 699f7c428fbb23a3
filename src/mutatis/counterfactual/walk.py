"""Runs the rules: from stage to stage over the tree, doing what each match asks for."""

from collections import deque
from collections.abc import Iterator

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import Declined, Rule
from mutatis.counterfactual.rules.names import FUNCTIONS
from mutatis.counterfactual.tree import Node, Tree

# A word that reaches one of these stages agrees.
_AGREEING = frozenset(("word", "nominal", "adjective"))
# These wait in a queue, so that the depth of a tree does not matter.
_QUEUED = _AGREEING | {"clause"}
_ROLES = {role.value: role for role in Role}
_INHERITED = frozenset((Role.DETERMINER.value, Role.MODIFIER.value))


class Walk:
    def __init__(self, lenient: bool = False) -> None:
        """If `lenient`, a rule that declines only ends the walk at that word."""
        self._lenient = lenient
        self.agreeing: dict[Node, Context] = {}
        self._seen: set[tuple[str, Node]] = set()
        self._steps: dict[tuple[str, Node], str] = {}  # the rule that led to each visit
        self._queue: deque[tuple[str, Node, Context]] = deque()

    def run(self, stage: str, word: Node, context: Context) -> None:
        """The stage, and all that it leads to. Raises Declined if a rule stands in the way."""
        self._visit(stage, word, context)
        while self._queue:
            self._visit(*self._queue.popleft())

    def _visit(self, stage: str, word: Node, context: Context) -> None:
        if (visit := (stage, word)) in self._seen:
            return
        self._seen.add(visit)
        if stage in _AGREEING:
            self.agreeing.setdefault(word, context)
            context.draft.roles.setdefault(word, context.role)
            if visit in self._steps and word is not context.draft.focus:
                context.draft.causes.setdefault(word, self._steps[visit])
        for rule, _, found in context.language.rules.matches(stage, (word,), context):
            if rule.decline and self._lenient:
                return
            if rule.decline:
                raise Declined(rule.name, found.form)
            if rule.to and found is not word:  # the step that left the last word tells why
                self._steps.setdefault((rule.to, found), rule.name)
            elif rule.to and visit in self._steps:
                self._steps.setdefault(
                    (rule.to, found), rule.name if rule.over else self._steps[visit]
                )
            if rule.to in _QUEUED:
                self._queue.append((rule.to, found, _passed_on(rule, found, context)))
            elif rule.to:
                self._visit(rule.to, found, _passed_on(rule, found, context))
            else:
                _edit(rule, word, found, context)


def check(stage: str, words: list[Node], context: Context) -> None:
    """Raises Declined if a rule of the stage declines one of the words."""
    for rule, _, found in context.language.rules.matches(stage, words, context):
        if rule.decline:
            raise Declined(rule.name, found.form)


def repair(tree: Tree, language: Language) -> None:
    """Correct the tree where word order and word forms contradict its annotation."""
    for word in tree.nodes:
        word.form = language.underlying(word)
    if not tree.nodes:
        return
    context = Context(language, Draft(tree, tree.nodes[0], language.inflection))  # no flip yet
    words = [word for word in tree.nodes if word.upos != "PUNCT"]
    for stage in ("tags", "relations", "phrases", "clauses"):
        in_turn = _with_verb_forms(words, language) if stage == "tags" else words
        for rule, word, found in language.rules.matches(stage, in_turn, context):
            _edit(rule, word, found, context)
    for word in tree.nodes:
        word.known = {}


def _with_verb_forms(words: list[Node], language: Language) -> Iterator[Node]:
    """A word gets its verb form once its tag is mended, and before the next word's is."""
    for word in words:
        yield word
        if word.upos in ("VERB", "AUX"):
            word.verb_form = language.verb_form(word)
        elif word.verb_form and (word.upos, word.verb_form) != ("ADJ", "Part"):
            word.verb_form = None


def _passed_on(rule: Rule, word: Node, context: Context) -> Context:
    shared = context.language.agreement[rule.over] if rule.over else None
    if rule.values == "own":
        context = context.shared_with(word, shared)
    elif rule.values:
        context = context.with_value(rule.values)
    elif not (rule.role or shared):
        return context
    values = context.values & shared if shared and not rule.values else context.values
    # Another noun's determiners and modifiers change for the reason that it does.
    is_inherited = rule.role in _INHERITED and context.role is not Role.FOCUS
    role = context.role if not rule.role or is_inherited else _ROLES[rule.role]
    return Context(context.language, context.draft, values, role)


def _edit(rule: Rule, start: Node, word: Node, context: Context) -> None:
    draft = context.draft
    for name, value in rule.set.items():
        setattr(start if rule.attach else word, name, value)
    if rule.attach:
        start.attach(word, rule.attach)
    if rule.claim:
        start.claim(word, rule.claim)
    if draft.form(word) in rule.write:
        draft.replace(word, rule.write[draft.form(word)], Role(rule.role or Role.SPELLING))
        draft.causes[word] = rule.name
    if rule.insert:
        _insert(rule, word, context)
    if rule.mark:
        draft.marks.append(rule.mark)
    if rule.action:
        earlier = dict(draft.forms)
        FUNCTIONS[rule.action](word, context)
        draft.causes |= {x: rule.name for x, form in draft.forms.items() if earlier.get(x) != form}
    for head in (start.head, word.head) if rule.set or rule.action else ():
        if head:
            head.note_children()


def _insert(rule: Rule, word: Node, context: Context) -> None:
    """Before the word, the determiner that is listed for its noun's new values."""
    draft = context.draft
    nouns = (x for x in (word, *word.ancestors()) if x.upos == "NOUN" and x in draft.roles)
    noun = next(nouns, word)
    values = draft.flipped(context.language.values(noun))
    bundles = [bundle for bundle in rule.insert if values.issuperset(bundle.split("+"))]
    if not bundles:
        raise Declined("value_unknown", noun.form)
    role = Role.DETERMINER if noun is draft.focus else draft.roles.get(noun, Role.DETERMINER)
    inserted = draft.insert_determiner(rule.insert[min(bundles)], noun, word, role)
    draft.causes[inserted] = rule.name
