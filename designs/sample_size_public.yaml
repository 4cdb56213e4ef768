# The sample-size study on the 28 double-scored prompts of three public corpora.
# The data folder holds asap_sas/, asap_aes/ and powergrading/, as their publishers ship them:
#   study run designs/sample_size_public.yaml --data DATA_FOLDER
# With the `nlp` extra, add `dependencies` to the features; the essays take minutes to parse.
title: Training data quality and content scoring on three public corpora
seed: 1
corpora:
  asap_sas: {reader: asap_sas, path: asap_sas}
  asap_aes: {reader: asap_aes, path: asap_aes}
  powergrading: {reader: powergrading, path: powergrading}
factors:
  agreement: {measure: human_human_correlation, up_to: {low: 0.5, moderate: 0.7, high: 1}}
  length: {measure: mean_words, up_to: {1: 20, 2: 50, 3: 100, 4: 200, 5: 300, 6: .inf}}
  rater_r: {measure: human_human_correlation}
  words: {measure: mean_words}
sampling:
  curve: {scheme: nested, test_size: 290, train_sizes: [50, 100, 200, 400, 800, 1400], replicates: 3}
scorers:
  svr:
    model: ngram_svr
    features: [char_ngrams, word_ngrams, length]
analysis: ../analysis/sample_size_public.yaml
