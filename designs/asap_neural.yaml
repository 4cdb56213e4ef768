# The five sequence networks on a subsample of ASAP, each prompt left out in turn.
# Remove max_per_prompt, settings and tuning for the full protocol, which wants a GPU.
title: Neural essay scorers on unseen ASAP prompts
seed: 12
corpora:
  asap_aes: {reader: asap_aes, path: asap_aes, max_per_prompt: 200}
sampling:
  within: {scheme: leave_prompts_out}
scorers:
  paes: {model: paes, tuning: none, settings: {max_epochs: 10}}
  cts: {model: cts, tuning: none, settings: {max_epochs: 10}}
  protact: {model: protact, tuning: none, settings: {max_epochs: 10}}
  protact_rescaled: {model: protact, tuning: none, rescale: true, settings: {max_epochs: 10}}
  hi_att: {model: hi_att, tuning: none, settings: {max_epochs: 10}}
  aes_aug: {model: aes_aug, tuning: none, settings: {max_epochs: 10}}
analysis:
  within_dataset: {kind: within_dataset}
  by_prompt: {kind: by_prompt}
  traits: {kind: traits}
