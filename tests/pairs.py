"""Small pairs for tests that are not about the rewriter."""

from mutatis.corpus.pairs import Pair


def gender_pair(rest="llegó.", stem="vecin", masculine=True, sent_id="s"):
    """El vecino llegó. / La vecina llegó."""
    sides = [("Masc", f"El {stem}o {rest}"), ("Fem", f"La {stem}a {rest}")]
    (source, text), (target, counterfactual) = sides if masculine else sides[::-1]
    noun = (3, 4 + len(stem))
    spans = {"focus": (noun, noun), "det": ((0, 2), (0, 2))}
    return Pair(sent_id, 2, "gender", source, target, text, counterfactual, spans)


def many_pairs(count):
    return [
        gender_pair(f"llegó el día {i}.", masculine=i % 3 > 0, sent_id=f"s{i}")
        for i in range(count)
    ]
