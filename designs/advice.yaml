# Learning curves to take advice from, on a SIMULATED assessment that needs no download.
# Replace the corpus with your own, and the advice is about your prompts.
#   study run designs/advice.yaml
#   study advise reports/advice --target 0.70 --rating-cost 1 --response-cost 4
#   study plan designs/advice.yaml --power
title: How many scored responses, and how many prompts
seed: 1
corpora:
  simulated:
    reader: simulated
    size: {prompts: 16, responses: 1200}   # the largest prompts; others have fewer
factors:
  rater_r: {measure: human_human_correlation}
  words: {measure: mean_words}
sampling:
  curve:
    scheme: nested
    test_size: 200
    train_sizes: [50, 100, 200, 400, 800]   # doublings show how a curve bends
    replicates: 2
    labels:                                 # these measure what a second rating buys
      first: {rating: first}
      both: {rating: mean}
scorers:
  svr: {model: ngram_svr, rescale: true}
analysis: ../analysis/advice.yaml
