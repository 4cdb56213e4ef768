# The transfer scorer on unseen prompts and unseen corpora, with no target scores and with 30.
# Needs the `nlp` extra and spaCy's English model.
#   study run designs/transfer.yaml --data DATA_FOLDER
title: Scoring essays on new prompts
seed: 12
corpora:
  asap_aes: {reader: asap_aes, path: asap_aes}
  ellipse:
    reader: ellipse
    path: ellipse
    exclude_prompts:   # the seven that PERSUADE also has
      - Cell phones at school
      - Community service
      - Distance learning
      - Grades for extracurricular activities
      - Mandatory extracurricular activities
      - Seeking multiple opinions
      - Summer projects
  persuade: {reader: persuade, path: persuade2}
sampling:
  within:
    scheme: leave_prompts_out
    folds: {ellipse: 9}
    anchors: [0, 30]
    anchor_draws: 10
    scorers: [transfer, light, source_only]
  across: {scheme: cross_dataset, anchors: [0, 30], anchor_draws: 10}
scorers:
  transfer: {model: transfer}
  by_length: {model: transfer, length_weight: 0.6}
  light: {model: transfer, encoder: null}
  source_only: {model: transfer, scaling: source_only}
analysis: ../analysis/transfer.yaml
