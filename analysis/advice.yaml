by_size: {kind: summary, of: qwk, by: [train_size]}
curves: {kind: curve, by: labels}
growth:   # the model that `study plan --power` simulates from
  kind: mixed_model
  where: {labels: first}
  formula: qwk ~ log(train_size) + rater_r + log(words) + (1 + log(train_size) || prompt)
