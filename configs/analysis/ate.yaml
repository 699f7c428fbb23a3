_target_: mutatis.analyses.ate.TreatmentEffects
position: ${position}
layer: ${layer}
compare: [] # other corpora by name, such as [gsd,templates]
keep_vectors: false # also store every pair's own effect in effects.npz
