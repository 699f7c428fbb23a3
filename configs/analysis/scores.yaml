# @package _global_
# Does the model prefer each pair's first text to its second?
max_pairs: null

analysis:
  _target_: mutatis.analyses.scores.Scores
  by: null # a column, or a list of them, to break the results down by
  whole: true # false has a masked model score only the changed words, which is far quicker
  ending: auto # added to every text: by default a full stop for a masked model on CLAMS, else nothing
  headline:
    section: effects
    rank: 0
    title: Which text the model prefers
    columns:
      Pairs: all/n
      Accuracy: all/accuracy
      Log ratio: all/log_ratio
      Accuracy, changed words: all/changed_accuracy
    panels:
      Preference for the first text: [all/accuracy, all/changed_accuracy]
