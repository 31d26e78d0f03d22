# For `scripts/package`.
name: nlptrain-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build >=0.40,<1
