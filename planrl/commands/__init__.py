"""Commands with subcommands or many options. Each imports what it needs only when it runs."""
