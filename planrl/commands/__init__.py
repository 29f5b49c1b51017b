"""The commands. Each imports what it needs only when it runs, so that help comes at once."""
