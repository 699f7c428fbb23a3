# @package _global_
# Fit directions at each layer and region, and exchange the coordinates along them.
defaults:
  - override /model: pythia
  - override /prompts: causalgym

analysis:
  _target_: mutatis.analyses.use.interchange.Interchange
  methods: auto # all that apply; or a list of das, probe, mean, pca, random, full, correlational, naive
  rank: 1 # of das
  site: resid_post # a block's output; or any other kind with no heads
  regions: null # a list, to measure only these
  C: 1.0e-3 # of the probes
  das_steps: 100 # of 4 examples each
  selectivity: true # also run the control, which doubles the time
  directions_from: null # the folder of an earlier run, to test its directions on this data
  from_region: null # whose directions to take from it; by default each region's namesake
  context: 3 # for pairs: the words kept around the noun and its target; null keeps all
  relation: null # for pairs, keep only these targets: verb, auxiliary, participle, predicate, modifier, or a list
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save the search and finished examples in the cache, and reuse them
  headline:
    section: use
    rank: 3
    title: Interchange, as the rise in log-odds (best region, mean over layers)
    columns:
      Accuracy on the task: all/accuracy
      DAS: das/odds
      Probe: probe/odds
      Mean difference: mean/odds
      First component: pca/odds
      Random: random/odds
      Full patch: full/odds
      DAS’s selectivity: das/selectivity
    rankings:
      Best method: {table: ranking, name: "{name}", quantity: Held-out odds}
    curves:
      Interchange along DAS’s direction:
        where: {method: das}
        quantity: Rise in log-odds
    panels:
      Each method’s odds: [figures/methods]
      Odds by layer: [figures/layers]
