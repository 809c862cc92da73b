"""What a plugin is, what it is handed, and the registry that finds it."""
