"""The checks and conversions behind `planrl.data.fitting`."""
