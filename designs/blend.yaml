# The blend scorer beside the paper's SVR, plain and rescaled. Its defaults were chosen on the odd
# prompts of ASAP-SAS, so the even ones are a dataset of their own.
# Needs the `nlp` extra and spaCy's English model.
#   study run designs/blend.yaml --data DATA_FOLDER
title: Content scoring with fewer responses
seed: 1
corpora:
  sas_development: {reader: asap_sas, path: asap_sas, prompts: [1, 3, 5, 7, 9]}
  sas_held_out: {reader: asap_sas, path: asap_sas, prompts: [2, 4, 6, 8, 10]}
sampling:
  curve: {scheme: nested, test_size: 450, train_sizes: [100, 200, 400, 800], replicates: 5}
  all_data: {scheme: kfold, folds: 5, scorers: [blend]}
scorers:
  blend: {model: blend}
  svr: {model: ngram_svr, features: [char_ngrams, word_ngrams, dependencies, length]}
  svr_rescaled:
    model: ngram_svr
    features: [char_ngrams, word_ngrams, dependencies, length]
    rescale: true
analysis: ../analysis/blend.yaml
