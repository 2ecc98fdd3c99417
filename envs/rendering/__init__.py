"""How games look, and are played by hand."""
