"""Features of texts. Nothing here sees a score unless it is handed one."""
