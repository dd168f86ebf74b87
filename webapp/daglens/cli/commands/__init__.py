"""One module per subcommand. The module and its Click command both have the subcommand's name."""
