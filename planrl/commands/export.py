"""`planrl export`."""

import argparse

HELP = "write a trained run as ONNX"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass
