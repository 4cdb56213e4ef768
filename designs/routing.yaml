# What routing blend's riskiest responses to a second rater gains on ASAP-SAS. The model of the
# probabilities was chosen on the odd prompts, so the even ones are reported apart.
# Needs the `encoders` extra.
#   study run designs/routing.yaml --data DATA_FOLDER
title: Routing doubtful responses to people
seed: 1
corpora:
  sas_development: {reader: asap_sas, path: asap_sas, prompts: [1, 3, 5, 7, 9]}
  sas_held_out: {reader: asap_sas, path: asap_sas, prompts: [2, 4, 6, 8, 10]}
sampling:
  sample: {scheme: nested, test_size: 450, train_sizes: [800], replicates: 5}
scorers:
  blend: {model: blend}
analysis:
  routing: {kind: routing, target: 0.85}   # For the even prompts, add where: {dataset: sas_held_out}.
