"""German: how many pairs news gives, and how many of the held-out half's flip back."""

from benchmarks.rewriting.treebanks import half
from mutatis.corpus.pairs import VALUES
from mutatis.corpus.sources import fetch
from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import Rejection, intervene
from mutatis.counterfactual.annotation import FOCUS_COMMENT
from mutatis.counterfactual.stream import Rewriter

REVIEWS = {"dev": 500, "test": 301}  # each file opens with so many sentences of reviews


def news():
    paths = {split: fetch("UD_German-GSD", f"de_gsd-ud-{split}.conllu") for split in REVIEWS}
    return [x for split, path in paths.items() for x in list(read_treebank(path))[REVIEWS[split] :]]


def restored(sentences, feature):
    """For each pair, whether flipping its counterfactual gives the original."""
    rewriter, found = Rewriter(feature, "de"), []
    for result in (result for sentence in sentences for result in rewriter.results(sentence)):
        if not isinstance(result, Rejection):
            flipped = result.sentence()
            back = intervene(flipped, int(flipped.comment(FOCUS_COMMENT)), feature, "de")
            found.append(not isinstance(back, Rejection) and back.texts == result.pair.texts[::-1])
    return found


if __name__ == "__main__":
    for name, sentences in (("news", news()), ("held-out", half("de", "held-out"))):
        for feature in VALUES:
            back = restored(sentences, feature)
            rate, share = 1000 * len(back) / len(sentences), sum(back) / len(back)
            print(
                f"{name}, {feature}: {len(back)} pairs from {len(sentences)} sentences, "
                f"{rate:.0f} a thousand; flipping twice restores {share:.3f}"
            )
