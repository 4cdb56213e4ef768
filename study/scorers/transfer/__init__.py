"""An essay scorer for prompts that have no scored essays."""
