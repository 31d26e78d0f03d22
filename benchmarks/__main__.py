"""`python benchmarks MODULE ARGUMENT...` runs a module of this folder's packages, from anywhere."""

import runpy
import sys

runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
