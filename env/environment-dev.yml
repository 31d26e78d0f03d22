# The references that `scripts/test --all` and the benchmarks compare against, and the linters.
# PyTorch is pinned to the LibTorch build of environment.yml, so that speed ratios are fair.
name: nlptrain-dev
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
  - pytorch 2.13.* cpu_mkl*
  - transformers >=5.17,<6
  - rouge-score 0.1.2.*
  - sacrebleu 2.6.*
  - sentencepiece >=0.2,<1
  - scikit-learn >=1.5,<2
  - seqeval 1.2.*
  - scipy >=1.13,<2
  - tensorboard >=2.20,<3
  - h5py >=3,<4
  - matplotlib-base >=3.8,<4
  - pytest >=8,<10
  - pytest-xdist >=3,<4
  - jsonschema >=4.18,<5
  - boto3 >=1.35,<2
  - seaweedfs >=3.80,<5
  - pip  # For environment-dev.txt.
  - clang-22  # Precompiles headers for clang-tidy, and builds the fuzzers.
  - compiler-rt22
  - clang-tools 22.*
  - ruff 0.16.*
  - mypy >=1.15,<3
  - shellcheck 0.11.*
