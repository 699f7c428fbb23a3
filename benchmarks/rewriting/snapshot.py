"""Every noun's pair or rejection, to compare before and after a change to the rewriter."""

from collections import Counter

from mutatis.corpus.pairs import VALUES
from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import Rejection
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import rewrite_nouns
from mutatis.files import write_text


def save(paths, language, out):
    """A line for each result, for `diff`. Prints how often each rule declines."""
    lines, counts, rules = [], Counter(), load_language(language)
    for sentence in (sentence for path in paths for sentence in read_treebank(path)):
        for feature in VALUES:
            for number, result in enumerate(rewrite_nouns(sentence, feature, rules)):
                is_declined = isinstance(result, Rejection)
                counts[result.rule if is_declined else "(a pair)"] += 1
                found = f"- {result.reason}" if is_declined else result.pair.counterfactual
                lines.append(f"{sentence.sent_id}\t{feature}\t{number}\t{found}\n")
    write_text(out, "".join(lines))
    for rule, count in counts.most_common():
        print(f"{count:>8,}  {rule}")
