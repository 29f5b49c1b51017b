"""`planrl robot`."""

import argparse

HELP = "check, calibrate, teleoperate or emulate a UR3e cell"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass
