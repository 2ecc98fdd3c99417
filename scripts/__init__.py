"""The `gridplay` command, one module a subcommand."""
