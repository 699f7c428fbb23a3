_target_: mutatis.analyses.treatment.geometry.Geometry
position: ${position}
layer: ${layer}
components: 10
shown_pairs: 20
headline:
  section: effects
  rank: 2
  title: The first principal component
  columns:
    Pairs: pairs/train
    Share of variance: pc1/variance
    Cosine with the paired estimate: pc1/cosine_paired
    Pairs in order: pc1/pairs_in_order
  curves:
    The first principal component:
      where: {quantity: pc1/variance}
      quantity: Share of variance
  panels:
    First principal component: [pc1/variance, pc1/cosine_paired]
