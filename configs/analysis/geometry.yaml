_target_: mutatis.analyses.geometry.Geometry
position: ${position}
layer: ${layer}
components: 10
shown_pairs: 20
