# No ModeNet: the navigator hands over on arrival, and never comes back.
modenet: constant
