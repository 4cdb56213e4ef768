# generalizability.yaml at the size that two cores finish in about an hour: 500 essays a prompt,
# three seeds, and five folds of the larger sets of prompts. The feature-based scorers are tuned.
# Needs the `nlp` and `neural` extras and spaCy's English model.
#   study run designs/generalizability_two_cores.yaml --data DATA_FOLDER
title: Is one dataset enough for evaluation? 500 essays a prompt
seed: 12
corpora:
  asap_aes: {reader: asap_aes, path: asap_aes, max_per_prompt: 500}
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
  persuade: {reader: persuade, path: persuade2, max_per_prompt: 500}
sampling:
  within:
    scheme: leave_prompts_out
    folds: {ellipse: 5, persuade: 5}
    validation: 0.15
    replicates: 3
  across: {scheme: cross_dataset, hyperparameters_from: within, replicates: 3}
scorers:   # The paper does not rescale. A network keeps its best epoch on the validation essays.
  fb_rf: {model: fb_rf, rescale: false, settings: {trees: 50}, tuning: {method: tpe, trials: 6}}
  fb_svr: {model: fb_svr, rescale: false}
  fb_nn: {model: fb_nn, rescale: false, tuning: {method: tpe, trials: 10}}
  hi_att: {model: hi_att, tuning: none, settings: {max_epochs: 5}}
  aes_aug: {model: aes_aug, tuning: none, settings: {max_epochs: 5}}
  paes: {model: paes, tuning: none, settings: {max_epochs: 5}}
  cts: {model: cts, tuning: none, settings: {max_epochs: 5}}
  protact: {model: protact, tuning: none, prompt_attention: released, settings: {max_epochs: 5}}
analysis: ../analysis/generalizability.yaml
