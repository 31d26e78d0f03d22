# Holds the wheels of environment-cuda.txt, for the `cuda` preset. Python serves only to install them.
name: nlptrain-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.12.*
  - pip
  - patchelf >=0.17,<1  # For scripts/gpu-check --pack.
