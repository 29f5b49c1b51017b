"""One class of tests for each kind of component."""
