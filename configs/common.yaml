# What train.yaml and evaluate.yaml share. docs/reference.md explains each setting.
defaults:
  - _self_

corpus:
  name: auto
  path: null # a CoNLL-U file, a UD folder or a pairs file, in place of the named corpus
  language: es # or de, en, fr, it, pt, or the folder of your own
  lexicon: null # a file of further person nouns
  skip_malformed: false
  strict: false # only pairs that are likely to be natural
  scope: noun # or sentence, to change the gender of every person at once
  to: null # only pairs that change to this value
  columns: null # a table's two text columns, such as [present,past]
  focus: null # a changed word by its index from 0, first, last, or a column that names the word
  group: null # a column whose equal values stay in one split and one resample
  split: null # a column that says train, val or test
  holdout: sentence # or lemma, to test only on words that training never saw

model:
  name: null # a hub id or a folder
  revision: null
  random: false
  start_token: true # a decoder's sentences start with BOS, or else EOS
  device_map: null # as transformers takes it, such as auto; by default the trainer's device

feature: gender
position: focus
layer: -1
max_pairs: 600
max_examples: null
val_fraction: 0.1
seed: 0
output_dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}

trainer: # add any other argument of Lightning's Trainer with +trainer.NAME=VALUE
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32

wandb:
  mode: auto
  project: mutatis
  entity: null
  name: null
  group: null
  tags: []

hydra:
  run:
    dir: ${output_dir}
  sweep:
    dir: ${output_dir}
  output_subdir: null
  hydra_logging:
    root:
      level: WARNING # at INFO every library's requests are printed
    loggers:
      hydra:
        level: INFO
  help:
    template: |
      Choose one from a group with GROUP=NAME, and change any setting with NAME=VALUE.
      Add -m to run a grid, as in `-m feature=gender,number`.

      $APP_CONFIG_GROUPS
      $CONFIG
