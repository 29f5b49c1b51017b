"""`planrl demos`."""

import argparse

HELP = "generate, inspect, import and export demonstrations"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass
