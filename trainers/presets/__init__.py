"""Training configs that ship with the package: `<game>/<preset>.toml`."""
