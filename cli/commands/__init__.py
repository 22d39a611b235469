"""One module for each subcommand. Each defines add_parser(), and imports the solver only when it runs."""
