"""Scorers and their tuning."""
