schema_version: 1

context:
  version: "0.2.0"
  build_number: 0
  flavour: ${{ "cpu" if cuda_compiler_version == "None" else "cuda" }}

package:
  name: nlptrain
  version: ${{ version }}

source:
  path: ..

build:
  number: ${{ build_number }}
  string: ${{ flavour }}_h${{ hash }}_${{ build_number }}
  skip: not linux
  variant:
    # A host with a GPU gets the build that uses it.
    down_prioritize_variant: ${{ 1 if flavour == "cpu" else 0 }}
  script:
    - >-
      cmake ${CMAKE_ARGS} -G Ninja -S . -B conda-build -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" -DNLPTRAIN_BUILD_TESTS=OFF
      -DNLPTRAIN_WITH_CUDA=${{ "ON" if flavour == "cuda" else "OFF" }}
      -DNLPTRAIN_WITH_ONEDNN=${{ "ON" if flavour == "cpu" else "OFF" }}
    - cmake --build conda-build --parallel "$CPU_COUNT"
    - cmake --install conda-build --strip

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.25,<5
    - ninja
    - if: flavour == "cuda"
      then: ${{ compiler("cuda") }}
  host:
    - if: flavour == "cuda"
      then:
        - libtorch >=2.10,<2.14 cuda*
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-dev
        - libcublas-dev
        - libcusolver-dev
        - libcusparse-dev
        - nccl
      else:
        - libtorch 2.13.* cpu_mkl*
        - onednn >=3,<4 omp*
    - aws-crt-cpp
    - aws-sdk-cpp
    - fmt
    - hdf5 2.* nompi*
    - libarchive
    - libarrow
    - libboost-devel
    - libcurl
    - libhwy
    - libiconv
    - libparquet >=17,<26
    - libutf8proc
    - nlohmann_json
    - openmpi >=5,<6
    - openssl
    - pcre2
    - spdlog
    - xxhash
    - yaml-cpp
    - zlib
  run:
    - libtorch * ${{ "cpu_mkl*" if flavour == "cpu" else "cuda*" }}
    - if: flavour == "cpu"
      then: onednn * omp*

tests:
  - script:
      - nlptrain --version | grep -Fx "nlptrain ${{ version }}"
      - nlptrain init summarization demo
      - export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      - >-
        timeout 300 mpirun -np 2 --oversubscribe nlptrain --config demo/config.json --device=cpu
        --threads=1 --train.max_steps=10 --cache_dir=cache
      - test -f demo/run/results.json

about:
  summary: Data-parallel training of NLP models, as one program under mpirun or Slurm
  license: Apache-2.0
  license_file: LICENSE
