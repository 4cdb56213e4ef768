"""A content scorer for prompts with few scored responses."""
