"""What patterns can ask of a word's spelling, its values and its entry in the lexicon."""

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.frequencies import RAREST, frequency, has_frequencies
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.rules.names import kept
from mutatis.counterfactual.tree import Node

# Of a rarer noun, even a usual share of plurals could be missing from the list.
_FEWEST_TO_COMPARE = 30 * RAREST
_COMMON = 300 * RAREST


# The flip


@term
def feature(context: Context) -> str:
    return context.draft.feature


@term
def target(context: Context) -> str:
    return context.draft.target


@term
def role(context: Context) -> str:
    return context.role


@term
def changed_words(context: Context) -> list[Node]:
    return list(context.draft.roles)


@term
def new_form(word: Node, context: Context) -> str:
    return context.draft.form(word)


@term
def is_counterfactual(context: Context) -> bool:
    return context.draft.tree.original_id is not None


# Values


@term
def shown(word: Node, context: Context) -> str | None:
    """The flipped feature's value, if the form alone tells it."""
    return context.language.shows(word, context.draft.feature)


@term
def inflects(word: Node, context: Context) -> bool:
    return context.language.paradigm(word, context.draft.feature) is not None


@term
def fits(word: Node, context: Context) -> bool:
    """Whether the word's form agrees with the referent, before the change."""
    return bool(context.readings(word))


@term
def would_fit(word: Node, context: Context) -> bool:
    return fits(word, context.with_value(context.draft.target))


@term
def fits_alone(word: Node, context: Context) -> bool:
    """Whether its phrase has the referent's value of the flipped feature, whatever the others."""
    own = context.shared_with(word)
    return all(fits(each, own) for each in (word, *word.dependents("det")))


@term
def has_counterpart(word: Node, context: Context) -> bool:
    return any(context.counterparts(word)[:1])


@term
def annotated_as_before(word: Node, context: Context) -> bool:
    return word.word.feats.get(context.draft.flip.column) == context.draft.source


@term
def contradicts_feats(word: Node, context: Context) -> bool:
    """Whether its forms show some feature, and this one never has the value that is in FEATS."""
    if not (paradigm := context.language.paradigm(word, context.draft.feature)):
        return False
    own = frozenset[str]().union(*paradigm.readings(word.form))
    for each in context.language.features.values():
        annotated = each.values.intersection(word.word.feats.get(each.column, "").split(","))
        if annotated and own.isdisjoint(annotated) and paradigm.tells_apart(each):
            return True
    return False


# The lexicon


@term
def person_lemma(word: Node, language: Language) -> str | None:
    """The masculine singular, if the word may name a person."""
    entry = language.persons.find(word.form)
    return entry.paradigm.lemma if entry else None


@term
def surely_person(word: Node, language: Language) -> bool:
    entry = language.persons.find(word.form)
    return bool(entry and entry.certain)


@term
def person_if_masculine(word: Node, language: Language) -> bool:
    entry = language.persons.find(word.form)
    return bool(entry and entry.masculine_is_person)


@term
def also_a_language(word: Node, language: Language) -> bool:
    entry = language.persons.find(word.form)
    return bool(entry and entry.is_language)


@term
def of_one_gender(word: Node, language: Language) -> bool:
    return language.persons.has_fixed_gender(word.form)


@term
@kept
def singular(word: Node, language: Language) -> str:
    paradigm = language.paradigm(word, language.inflection.name)
    return paradigm.lemma if paradigm else word.lemma


@term
@kept
def plural(word: Node, language: Language) -> str | None:
    paradigm = language.paradigm(word, language.inflection.name)
    if not paradigm:
        return None
    genders = language.of_persons.values - language.inflection.values
    own = language.values(word) & genders  # "problemi", not "probleme"
    others = paradigm.columns[0] - genders - language.inflection.values  # such as the lemma's case
    cells = zip(paradigm.columns, paradigm.cells, strict=True)
    plurals = {column: x for column, x in cells if column >= others | language.settings.plural}
    fitting = (cell for column, cell in plurals.items() if own and column >= own)
    return next(iter(next(fitting, ()) or next(reversed(plurals.values()), ())), None)


@term
def in_expression(word: Node, context: Context) -> bool:
    """As the draft has it so far."""
    draft = context.draft
    return context.language.expressions[draft.feature].contain(word, draft.forms)


@term
@kept
def plural_share(word: Node, language: Language) -> float:
    """Of the noun's uses, by wordfreq. A quarter is usual, and stands in where it cannot tell."""
    one = frequency(singular(word, language), language.code)
    many = frequency(plural(word, language) or "", language.code)
    if one + many < _FEWEST_TO_COMPARE:
        return 0.25
    return many / (one + many)


@term
def used_in_both_numbers(word: Node, language: Language) -> bool:
    forms = singular(word, language), plural(word, language) or ""
    return all(frequency(form, language.code) for form in forms)


@term
def common(word: Node, language: Language) -> bool:
    return frequency(word.form, language.code) > _COMMON


@term
def attested(word: Node, context: Context) -> bool:
    """Whether wordfreq has the word's new form, or has no list for the language."""
    code = context.language.code
    return frequency(context.draft.form(word), code) > 0 or not has_frequencies(code)


@term
def listed_person(word: Node, language: Language) -> bool:
    return language.persons.is_listed(word.form)


@term
def listed_form(word: Node, language: Language) -> bool:
    return language.lists(word.form)


@term
def of_a_nation(word: Node, language: Language) -> bool:
    paradigm = language.paradigm(word, language.of_persons.name)
    return bool(paradigm and paradigm.lemma in language.words["nationalities"])


# Spelling


@term
def spelled(word: Node) -> str:
    return word.word.form


@term
def title(word: Node) -> bool:
    return word.word.form.istitle()


@term
def lower(word: Node) -> bool:
    return word.word.form.islower()


@term
def upper(word: Node) -> bool:
    return word.word.form.isupper()


@term
def deprel(word: Node) -> str:
    """As annotated, with its subtype."""
    return word.word.deprel


@term
def annotated_upos(word: Node) -> str:
    return word.word.upos


@term
def misc(word: Node) -> str:
    return word.word.misc


@term
def touches_next(word: Node, context: Context) -> bool:
    """Whether the next token follows with no space."""
    sentence, place = context.draft.tree.sentence, word.token
    end = sentence.starts[place] + len(sentence.tokens[place].form)
    return sentence.starts[place + 1 : place + 2] == (end,)


# Two words, as grammar.txt joins them


@term
def with_previous(word: Node) -> str:
    return f"{word.previous and word.previous.form}+{word.form}"


@term
def with_preposition(word: Node) -> str:
    return f"{word.preposition}+{word.form}"


@term
def preposition_and_singular(word: Node, language: Language) -> str:
    return f"{word.preposition}+{singular(word, language)}"


@term
def head_and_preposition(word: Node) -> str:
    return f"{word.head and word.head.lemma}+{word.preposition}"
