"""A tie is called a tie, wherever something is ranked."""

import numpy as np

from mutatis.analyses.means import ties
from mutatis.analyses.mediators.head_summary import heads_table
from mutatis.effects.intervals import Resamples
from mutatis.effects.ranks import ranks


def test_equal_scores_share_a_rank_and_nan_comes_last():
    assert ranks([0.3, np.nan, 0.1 + 0.2, -1, 5]).tolist() == [2, 5, 2, 4, 1]


def test_a_sentence_names_what_the_first_is_tied_with():
    assert ties("abc", [1, 2, 0]) == ""
    assert ties("abc", [2, 2, 0]) == ", in a tie with b"
    assert ties("abcdef", np.zeros(6)) == ", in a tie with 5 others"


def test_heads_of_no_effect_are_not_stable_for_their_order():
    nie = np.zeros((30, 2, 3))
    nie[:, 1, 2] = 1 + np.arange(30) / 100
    table = heads_table({"nie": nie}, Resamples(np.arange(30)), np.ones(30, dtype=bool), top=2)
    assert table["rank"].tolist() == [2, 2, 2, 2, 2, 1]
    assert table["stability"].tolist() == [0, 0, 0, 0, 0, 1]
