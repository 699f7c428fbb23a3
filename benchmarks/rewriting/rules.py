"""Prints docs/rules.md."""

from mutatis.counterfactual import Reason
from mutatis.counterfactual.languages import available_languages, load_language

_OPENING = """# The rewriter's rules

These are the rules that decline a noun, repair a tree or edit a draft. The page is made from the
`.toml` files in `src/mutatis/counterfactual/`, which also have each rule's pattern, its example's
tree, and the rules of agreement. An example's focus is in bold. Some rules decide only on a tree
that is wrong.

| Rule | In | Reason | What it does | Example |
|---|---|---|---|---|"""


def all_rules():
    """Each rule of the bundled languages once, with the languages that have it."""
    found = {}
    for code in available_languages():
        for rule in load_language(code).rules.by_name.values():
            found.setdefault(repr(rule), ([], rule))[0].append(code)
    everywhere = list(available_languages())
    return [("all" if x == everywhere else " ".join(x), rule) for x, rule in found.values()]


def page():
    rows = []
    for codes, rule in sorted(all_rules(), key=lambda x: (not x[1].decline, x[1].decline)):
        if rule.only_leads:
            continue
        heading, _, tree = rule.example.partition(": ")
        forms = [word.split("/")[0].split(":")[0] for word in tree.split() if "/" in word]
        text = " ".join(f"*{form}**" if form[0] == "*" else form for form in forms)
        reason = Reason[rule.decline] if rule.decline else f"(stage `{rule.stage}`)"
        reason = "with `--strict`" if rule.stage == "strict" else reason
        rows.append(f"| `{rule.name}` | {codes} | {reason} | {rule.says} | {heading}: {text} |")
    return "\n".join([_OPENING, *rows]) + "\n"


if __name__ == "__main__":
    print(page(), end="")
