"""The networks. `scorers`, `settings` and `devices` import without torch; the rest need it."""
