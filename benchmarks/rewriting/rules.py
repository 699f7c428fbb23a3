"""Prints docs/rules.md."""

from mutatis.counterfactual.rules import RULES

_OPENING = """# The rewriter's rules

This page is made from `src/mutatis/counterfactual/rules/rules.txt`. An example's focus is in bold,
and its tree is in that file: some rules decide only on a tree that is wrong. A language's own
corrections of tags are not listed.

| Rule | Reason | What it does | Example |
|---|---|---|---|"""


def page():
    rows = []
    for rule in sorted(RULES.values(), key=lambda rule: (not rule.reason, rule.reason or "")):
        forms = [word.split("/")[0].split(":")[0] for word in rule.example.split() if "/" in word]
        text = " ".join(f"*{form}**" if form[0] == "*" else form for form in forms)
        reason = rule.reason or "(changes the tree or the draft)"
        rows.append(f"| `{rule.name}` | {reason} | {rule.sentence} | {rule.feature}: {text} |")
    return "\n".join([_OPENING, *rows]) + "\n"


if __name__ == "__main__":
    print(page(), end="")
