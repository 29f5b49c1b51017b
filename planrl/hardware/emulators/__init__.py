"""Stand-ins for the devices that speak their protocols, backed by the twin."""
