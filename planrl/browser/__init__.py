"""The pages of `planrl teach` and `planrl watch`. They need the `browser` extra."""
