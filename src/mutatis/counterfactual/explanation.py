"""One noun's result in words: each change with its rule, or the rule that declined."""

from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import Agreeing, rewrite
from mutatis.counterfactual.rules import Rule

_WITH_NO_RULE = {
    Role.FOCUS: "the noun itself",
    Role.SPELLING: "respelled before the next word",
}


def explain(sentence: Sentence, focus_id: int, feature: str, language: Language) -> list[str]:
    """The lines that `mutatis explain` prints for one noun and one feature."""
    result = rewrite(sentence, focus_id, feature, language)
    heading = f"{sentence.words[focus_id - 1].form} (word {focus_id}), {feature}"
    if isinstance(result, Rejection):
        rule = language.rules.by_name[result.rule]
        place = f"at {result.word!r}, " if result.word else ""
        return [f"{heading}: no pair ({result.reason})", f"  {place}{_cited(rule)}"]
    pair, words = result.pair, result.agreement()
    changes = [_change(word) for word in words]
    width = max(map(len, changes))
    lines = [f"  {change:<{width}}  {_cause(x)}" for change, x in zip(changes, words, strict=True)]
    return [f"{heading} {pair.source} → {pair.target}: {pair.counterfactual}", *lines]


def _change(word: Agreeing) -> str:
    if word.old.lower() == word.new.lower():
        return f"{word.old} (stays)"
    return f"{word.old or '∅'} → {word.new or '∅'}"


def _cause(word: Agreeing) -> str:
    if word.rule:
        return _cited(word.rule)
    return _WITH_NO_RULE.get(word.role, f"by the language's own code, as a {word.role}")


def _cited(rule: Rule) -> str:
    return f"by {rule.stage}.{rule.name} ({rule.path.parent.name}/{rule.path.name}): {rule.says}"
