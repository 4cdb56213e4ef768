"""The kinds of analysis that a plan can ask for. Each turns results into a report section."""
