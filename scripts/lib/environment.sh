# shellcheck shell=bash
# Finds or installs the conda environments. They live outside the checkout, named by the hash of
# their specification, so that clones share them and a changed specification gets a new one.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools_home=${NLPTRAIN_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/nlptrain}
preset=${NLPTRAIN_PRESET:-release}
build_dir=$root/build/$preset
if [[ ! $preset =~ ^(release|debug|cuda|pack|sanitize)$ ]]; then
  echo "NLPTRAIN_PRESET: expected release, debug, cuda, pack or sanitize, not $preset" >&2
  exit 2
fi

environment_prefix() {
  local digest specification=("$root/env/$1.yml")
  [[ -e $root/env/$1.txt ]] && specification+=("$root/env/$1.txt")
  digest=$(grep -hv '^#' "${specification[@]}" | sha256sum | cut -c1-12)
  echo "$tools_home/envs/$1-$digest"
}

find_installer() {
  local name
  for name in micromamba mamba conda; do
    command -v "$name" && return
  done
  echo "nlptrain needs micromamba, mamba or conda on PATH to install its dependencies." >&2
  echo "With your site's own libraries, use: cmake --preset release" >&2
  return 1
}

# create_environment INSTALLER NAME PREFIX
create_environment() {
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$1" env create --prefix "$3" --file "$root/env/$2.yml" ||
    return
  [[ -e $root/env/$2.txt ]] || return 0
  "$3/bin/python" -I -m pip install --no-deps --no-compile --no-cache-dir --only-binary :all: \
    --requirement "$root/env/$2.txt"
}

# install_environment NAME installs NAME.yml and any wheels in NAME.txt, unless that is already done.
install_environment() {
  local prefix installer
  prefix=$(environment_prefix "$1")
  [[ -e $prefix/.complete ]] && return
  installer=$(find_installer) || return
  mkdir -p "$tools_home/envs"
  (
    flock 9 || true # Some cluster file systems have no locks.
    [[ -e $prefix/.complete ]] && exit
    echo "Installing env/$1.yml into $prefix" >&2
    rm -rf "$prefix"
    if ! create_environment "$installer" "$1" "$prefix" </dev/null >"$prefix.log" 2>&1; then
      tail -n 40 "$prefix.log" >&2
      echo "The installation failed; its log is $prefix.log" >&2
      exit 1
    fi
    touch "$prefix/.complete"
  ) 9>"$prefix.lock"
}

# Puts the compiler, mpirun and the built nlptrain on PATH.
use_build_environment() {
  install_environment environment
  build_prefix=$(environment_prefix environment)
  export PATH=$build_dir/bin:$build_prefix/bin:$PATH
  # In containers the only user is often root, whom mpirun refuses by default.
  if [[ $(id -u) == 0 ]]; then
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  fi
}

# Sets dev_bin to the folder that holds Python, the references and the linters.
use_dev_environment() {
  install_environment environment-dev
  # shellcheck disable=SC2034
  dev_bin=$(environment_prefix environment-dev)/bin
}

# Sets torch_dir to the folder of the CUDA build of LibTorch.
use_cuda_environment() {
  install_environment environment-cuda
  # shellcheck disable=SC2034
  torch_dir=$("$(environment_prefix environment-cuda)/bin/python" -I -c \
    'import sysconfig; print(sysconfig.get_path("platlib"))')/torch
}
