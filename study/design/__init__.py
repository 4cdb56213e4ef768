"""Design files: reading, checking and the typed result."""
