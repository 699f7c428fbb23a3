"""The edits of one rewrite, before they are spelled out as text."""

from enum import StrEnum

from mutatis.corpus.sentence import Word
from mutatis.counterfactual.features import Cell, Feature
from mutatis.counterfactual.tree import Node, Tree


class Role(StrEnum):
    """Why a word changes: `Change.relation`. The first three are the noun's own phrase."""

    FOCUS = "focus"
    DETERMINER = "determiner"
    MODIFIER = "modifier"  # an adjective or a participle
    RELATIVE = "relative"  # "la que", "quienes"
    VERB = "verb"
    AUXILIARY = "auxiliary"  # copulas too
    PARTICIPLE = "participle"  # of a passive, or of a perfect that agrees
    PREDICATE = "predicate"  # a predicate adjective or noun, with its own phrase
    CLITIC = "clitic"
    COREFERENT = "coreferent"  # an apposition, the focus's subject, "uno de", with their phrases
    SPELLING = "spelling"  # agrees with nothing, but depends on the next word's sound


class Draft:
    def __init__(self, tree: Tree, focus: Node, flip: Feature, source: str = "") -> None:
        """`source` is the value that the flip starts from, once it is known."""
        self.tree, self.focus, self.flip, self.feature = tree, focus, flip, flip.name
        self.source, self.target = source, flip.flips[source] if source else ""
        self.nodes = list(tree.nodes)  # with insertions, without deletions
        self.forms: dict[Node, str] = {}  # every word that agrees, changed or not
        self.roles: dict[Node, Role] = {}
        self.causes: dict[Node, str] = {}  # the rule that made each word change
        self.marks: list[str] = []  # for the focus's MISC column
        self.targets: dict[Node | None, str] = {}  # where a swap has words go both ways

    def target_of(self, node: Node | None) -> str:
        return self.targets.get(node, self.target)

    def flipped(self, values: Cell, node: Node | None = None) -> Cell:
        return values - self.flip.values | {self.target_of(node)}

    def form(self, node: Node) -> str:
        return self.forms.get(node, node.form)

    def changed(self) -> list[Node]:
        return [node for node, form in self.forms.items() if form != node.form]

    def following(self, node: Node) -> Node | None:
        place = self.nodes.index(node) + 1
        return self.nodes[place] if place < len(self.nodes) else None

    def preceding(self, node: Node) -> Node | None:
        place = self.nodes.index(node)
        return self.nodes[place - 1] if place else None

    def replace(self, node: Node, form: str, role: Role) -> None:
        """An empty form deletes the word."""
        self.forms[node] = form
        self.roles.setdefault(node, role)
        if not form and node in self.nodes:
            self.nodes.remove(node)

    def insert_determiner(self, form: str, noun: Node, before: Node, role: Role) -> Node:
        word = Word(0, "", form, "DET", "_", {}, noun.word.id, "det")
        node = Node(word, before.token, before.index)
        node.head = noun
        self.nodes.insert(self.nodes.index(before), node)
        self.replace(node, form, role)
        return node
