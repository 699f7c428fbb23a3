"""Pronouns and possessives that may stand for the focus, though no relation says so."""

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import Declined, rule
from mutatis.counterfactual.syntax import conjuncts, controller, finite_verb, is_person, value_of
from mutatis.counterfactual.tree import Node


@rule
def later_reference(draft: Draft, language: Language) -> Node | None:
    """Change the words that must stand for the focus, and decline if another one may."""
    focus = draft.focus
    values = (value_of(focus, feature, language) for feature in ("gender", "number"))
    referent = Referent(language, draft.feature, *values)
    for node in draft.tree.nodes:
        if node in draft.forms:
            continue
        if _is_emphatic(node, draft, referent):
            _agree_emphatic(node, draft, referent)
        elif (
            _is_own_possessive(node, draft, referent)
            or _is_loose(node, draft, referent)
            or _has_loose_subject(node, draft, language)
            or _counts_from_focus(node, draft, language)
        ):
            return node
    return None


def _is_emphatic(pronoun: Node, draft: Draft, referent: Referent) -> bool:
    """The pronoun of "le roi l'a fait lui-même" and "i libri, anch'essi nuovi"."""
    words, host = referent.language.words, pronoun.head
    if not host or pronoun.upos != "PRON" or not referent.marks(pronoun):
        return False
    is_stressed = (
        pronoun.form in words["stressed_pronouns"]
        and pronoun.relation in ("obl", "nmod", "appos", "dislocated", "advmod")
        and not pronoun.preposition
    )
    if not is_stressed and pronoun.form not in words["reflexive_pronouns"]:
        return False
    subject = controller(host).subject
    return host in draft.forms or (subject in draft.forms and len(conjuncts(subject)) == 1)


def _agree_emphatic(pronoun: Node, draft: Draft, referent: Referent) -> None:
    for word in (pronoun, *pronoun.dependents("amod", "det")):  # "lui seul"
        paradigm = referent.language.paradigm(word, draft.feature)
        readings = referent.readings(word)
        if not paradigm or not readings:
            raise Declined("later_reference", word.form)
        gender, number = readings[0]
        cell = (draft.target, number) if draft.feature == "gender" else (gender, draft.target)
        if not paradigm.spellings(*cell):
            raise Declined("later_reference", word.form)
        draft.replace(word, paradigm.spellings(*cell)[0], Role.COREFERENT)


def _is_own_possessive(word: Node, draft: Draft, referent: Referent) -> bool:
    """After "les rois", the "sa" of "le roi perd sa place" would be someone else's.

    "Leur" is refused as well, so that the sample is the same in both directions.
    """
    if draft.feature != "number" or word.form not in referent.language.words["third_possessives"]:
        return False
    if word.upos == "PRON" and word.relation not in ("det", "nmod"):
        return False
    for above in word.ancestors():
        if subject := above.subject:
            is_inside = subject in word.ancestors()
            if not is_inside:
                return subject in draft.forms and len(conjuncts(subject)) == 1
        elif above.relation == "acl" and above.head in draft.forms:
            return True
    return False


def _is_loose(pronoun: Node, draft: Draft, referent: Referent) -> bool:
    """In "le roi dit qu'il part" the pronoun may or may not be the king.

    Either value of the feature counts, as a pronoun that fits only the new one would change sides.
    """
    focus, language = draft.focus, referent.language
    if pronoun.upos != "PRON" or pronoun.index < focus.index or not pronoun.head:
        return False
    if pronoun.form not in language.words["referring_pronouns"] or _is_dummy(pronoun, language):
        return False
    is_gender = draft.feature == "gender"
    either = referent._replace(gender=None) if is_gender else referent._replace(number=None)
    if not either.marks(pronoun):
        return False
    if pronoun.head in focus.ancestors() and focus.relation != "dislocated":
        return False  # in "le roi le voit" they are two
    is_topic = is_person(focus, language) or focus.relation == "nsubj"
    is_anaphor = pronoun.form in language.words["anaphors"]
    if not is_topic and not is_anaphor and focus.relation != "obj":
        return False
    rivals = (word for word in pronoun.words_before() if word not in draft.forms)
    if is_topic and pronoun.relation == "nsubj" and not is_anaphor:
        rivals = (word for word in rivals if _outshines(word, focus, language))
    return not any(_could_mean(pronoun, rival, language) for rival in rivals)


def _has_loose_subject(clause: Node, draft: Draft, language: Language) -> bool:
    """In "i ladri vanno al porto, dove rubano una barca" the second verb may be theirs."""
    focus, verb = draft.focus, finite_verb(clause)
    if draft.feature != "number" or focus.relation not in ("nsubj", "root"):
        return False
    if not verb or verb in draft.forms or verb.index < focus.index or len(conjuncts(focus)) > 1:
        return False
    shared = controller(clause).subject if clause.relation == "conj" else None
    if clause.relation in ("aux", "cop") or clause.subject or shared not in (None, focus):
        return False
    number = language.shows(verb, "number")
    is_impersonal = clause.lemma in language.words["impersonal_verbs"] or clause.dependent("ccomp")
    if not number or is_impersonal or verb.word.feats.get("Person", "3") != "3":
        return False
    if shared is focus or not language.drops_subjects:
        return True
    return not any(
        word.relation == "nsubj"
        and word not in draft.forms
        and value_of(word, "number", language) in (number, None)
        for word in verb.words_before()
    )


def _counts_from_focus(relative: Node, draft: Draft, language: Language) -> bool:
    """As in "les soldats, dont deux sont blessés", where the part needs the whole as it is."""
    part = relative.next
    if not part or relative.form not in language.words["genitive_relatives"]:
        return False
    is_part = part.upos == "NUM" or part.form in language.words["partitive_pronouns"]
    if not is_part or part.relation in ("det", "nummod"):
        return False
    clause = next((word for word in relative.ancestors() if word.relation == "acl"), None)
    return clause is not None and clause.head in draft.forms


def _is_dummy(pronoun: Node, language: Language) -> bool:
    """As in "il faut" and "il y a"."""
    clause = pronoun.head
    if not clause or pronoun.word.deprel.startswith(("expl", "iobj")):
        return True
    is_impersonal = clause.lemma in language.words["impersonal_verbs"] or clause.dependent("csubj")
    return pronoun.relation == "nsubj" and bool(is_impersonal)


def _outshines(noun: Node, focus: Node, language: Language) -> bool:
    """Whether a subject pronoun is as likely to pick up this noun as the focus."""
    if noun.relation == "nsubj":
        return True
    return focus.relation != "nsubj" and (noun.relation == "obj" or is_person(noun, language))


def _could_mean(pronoun: Node, rival: Node, language: Language) -> bool:
    is_pronoun = rival.upos == "PRON" and rival.form in language.words["referring_pronouns"]
    if rival.upos not in ("NOUN", "PROPN") and not is_pronoun:
        return False
    if rival.relation == "nsubj" and rival.head is pronoun.head:
        return False
    gender, number = (value_of(rival, feature, language) for feature in ("gender", "number"))
    if len(conjuncts(rival)) > 1 and language.shows(pronoun, "number") == "Plur":
        return True
    return Referent(language, "number", gender, number or "Sing").fits(pronoun)
