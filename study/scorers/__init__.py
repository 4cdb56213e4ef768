"""Scorers, their tuning, and their scikit-learn face."""
