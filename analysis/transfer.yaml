agreement:
  kind: summary
  title: Agreement on new prompts
  of: qwk
  by: [dataset, trained_on, scorer, anchors]
gaps: {kind: gap_parts, where: {anchors: 0}}
