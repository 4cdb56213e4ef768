# An experiment on the quality of training labels, crossed with their number. Every scorer is
# tested against the same first ratings.
#   study run designs/data_quality.yaml --data DATA_FOLDER
title: Training labels and content scoring on ASAP-SAS
seed: 1
corpora:
  asap_sas: {reader: asap_sas, path: asap_sas}
sampling:
  curve:
    scheme: nested
    test_size: 400
    train_sizes: [100, 200, 400, 800]
    replicates: 5
    labels:
      first: {rating: first}
      second: {rating: second}
      mean_of_two: {rating: mean}
      noisy: {rating: first, noise: 0.2}   # SD as a share of the scale's range
      noisier: {rating: first, noise: 0.4}
scorers:
  svr: {model: ngram_svr, rescale: true}   # so that labels with less spread are not penalised
analysis: ../analysis/data_quality.yaml
