# The blend scorer, with the same defaults, on very short answers and on source-dependent essays.
# Needs the `encoders` extra.
#   study run designs/blend_other_corpora.yaml --data DATA_FOLDER
title: The blend scorer on Powergrading and ASAP essays
seed: 1
corpora:
  powergrading: {reader: powergrading, path: powergrading}
  asap_aes: {reader: asap_aes, path: asap_aes, prompts: [3, 4, 5, 6], max_per_prompt: 700}
sampling:
  curve: {scheme: nested, test_size: 290, train_sizes: [100, 200, 400], replicates: 3}
scorers:
  blend: {model: blend}
  blend_no_encoder: {model: blend, encoder: null}
  svr: {model: ngram_svr}
  svr_rescaled: {model: ngram_svr, rescale: true}
analysis:
  scorers: {kind: summary, of: qwk, by: scorer}
  by_size: {kind: summary, of: qwk, by: [dataset, scorer, train_size]}
  curves: {kind: curve, by: scorer, panels: dataset}
