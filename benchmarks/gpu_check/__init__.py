"""Tests, trains and benchmarks a packed build on a GPU node."""
