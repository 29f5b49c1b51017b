# Modes and waypoints from simulator truth.
modenet: oracle
navnet: oracle
