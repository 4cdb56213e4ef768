agreement: {kind: summary, of: qwk, by: [dataset, trained_on, scorer, anchors]}
gaps: {kind: gap_parts, where: {anchors: 0}}
