"""The built-in components. They register like any other plugin."""
