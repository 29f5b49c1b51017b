"""One client for each device. The makers' libraries are imported when a device is opened."""
