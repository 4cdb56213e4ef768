data: {kind: corpora}
by_size: {kind: summary, of: qwk, by: [train_size]}
by_prompt: {kind: curve, by: prompt}
by_subject: {kind: curve, by: subject}
# All ten prompts are in one dataset and one agreement category, so neither can be a factor.
growth:
  kind: mixed_model
  formula: qwk ~ log(train_size) + (1 + log(train_size) | prompt) + (1 | prompt:replicate)
  df: [satterthwaite, kenward_roger]
