"""A package, so that its tests can share the emulators and end them afterwards."""
