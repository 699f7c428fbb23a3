_target_: mutatis.analyses.treatment.ate.TreatmentEffects
position: ${position}
layer: ${layer}
compare: [] # other corpora by name, such as [gsd,templates]
keep_vectors: false # also store every pair's own effect in effects.npz
headline:
  section: effects
  rank: 1
  title: Paired and naive estimates
  columns:
    Pairs: pairs/train
    Their cosine: cosine/paired_naive
    One pair’s with the paired: cosine/individual_paired
    Length, paired: norm/paired
    Length, naive: norm/naive
    Length of one pair’s: individual/norm
  curves:
    Paired and naive estimates:
      where: {quantity: cosine/paired_naive}
      quantity: Cosine
  panels:
    Cosine of the paired and naive estimates: [cosine/paired_naive]
    The same by layer: [layers/cosine/paired_naive]
