# What it takes to build, run and unit-test nlptrain. `scripts/build` installs it.
name: nlptrain
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64 >=14,<17
  - sysroot_linux-64 2.28.*  # So that what is built here runs on RHEL 8 too.
  - cmake >=3.25,<5
  - ninja >=1.11,<2
  - ccache >=4,<5
  - libtorch 2.13.* cpu_mkl*
  - onednn >=3,<4 omp*
  - openmpi >=5,<6
  - hdf5 2.* nompi*
  - libboost-devel >=1.85,<2
  - spdlog >=1.15,<2
  - gtest >=1.15,<2
  - benchmark >=1.8,<2
  - nlohmann_json >=3.11,<4
  - yaml-cpp >=0.8,<1
  - libutf8proc >=2.9,<3
  - pcre2 >=10.40,<11
  - libarchive >=3.6,<4
  - zlib >=1.2.11,<2
# Arrow brings the AWS SDK, which S3 needs, in the version that it was built with.
  - libparquet >=17,<26
  - libcurl >=8,<9
  - openssl >=3,<5
  - xxhash >=0.8,<1
  - libhwy >=1.2,<2
