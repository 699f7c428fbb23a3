# Every method on every task of CausalGym, for pythia-70m. 29 runs.
name: causalgym
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {value: interchange}
  prompts.task:
    values:
      - agr_gender
      - agr_sv_num_subj-relc
      - agr_sv_num_obj-relc
      - agr_sv_num_pp
      - agr_refl_num_subj-relc
      - agr_refl_num_obj-relc
      - agr_refl_num_pp
      - npi_any_subj-relc
      - npi_any_obj-relc
      - npi_ever_subj-relc
      - npi_ever_obj-relc
      - garden_mvrr
      - garden_mvrr_mod
      - garden_npz_obj
      - garden_npz_obj_mod
      - garden_npz_v-trans
      - garden_npz_v-trans_mod
      - gss_subord
      - gss_subord_subj-relc
      - gss_subord_obj-relc
      - gss_subord_pp
      - cleft
      - cleft_mod
      - filler_gap_embed_3
      - filler_gap_embed_4
      - filler_gap_hierarchy
      - filler_gap_obj
      - filler_gap_pp
      - filler_gap_subj
