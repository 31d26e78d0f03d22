"""NLPTRAIN_TEST_EXHAUSTIVE=1 adds slow cases that repeat a check on more models or more text."""

import os

IS_ON = os.environ.get("NLPTRAIN_TEST_EXHAUSTIVE") == "1"


def cases(usual, slow):
    return usual + slow if IS_ON else usual


def sample(lines, step):
    return lines if IS_ON else lines[::step]
