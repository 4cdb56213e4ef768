"""Agreement statistics. Imports nothing else of ours."""
