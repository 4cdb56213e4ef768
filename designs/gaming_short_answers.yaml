# The blend scorer under gaming. The flags were developed on the odd prompts of ASAP-SAS, so this
# takes the even ones. Needs the `encoders` extra.
#   study run designs/gaming_short_answers.yaml --data DATA_FOLDER
title: Gaming a short-answer scorer
seed: 1
corpora:
  asap_sas: {reader: asap_sas, path: asap_sas, prompts: [2, 4, 6, 8, 10]}
sampling:
  held_out:
    scheme: nested
    test_size: 450
    train_sizes: [800]
    stress: [shuffle, keywords, padding, other_prompt_added, repetition, copied_prompt,
             other_prompt, instruction, case, spacing, typos]
    stress_sample: 80
scorers:
  blend: {model: blend}
analysis:
  robustness: {kind: robustness}
