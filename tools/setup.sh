# shellcheck shell=bash
# What demo, check and lint share. Source it; it moves to the project's root.
set -euo pipefail
if [[ -n ${OPTICL_TEST_DATA:-} ]]; then OPTICL_TEST_DATA=$(realpath -m "$OPTICL_TEST_DATA"); fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mapfile -t build_packages < <(cut -d ' ' -f 2 cmake/packages.txt)
build_packages+=(g++ cmake ninja-build doctest-dev openmpi-bin)
configure_flags=()

as_root=()
((EUID == 0)) || as_root=(sudo)

# Installs those of the packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated; trying with the others."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null
}

# Has CMake build the Python package too, for the system's Python with nanobind beside it.
with_python() {
  need python3-{dev,numpy,venv}
  if ! build/venv/bin/python -c 'import nanobind' 2>/dev/null; then
    /usr/bin/python3 -m venv --system-site-packages build/venv
    build/venv/bin/pip install --quiet 'nanobind>=2.4'
  fi
  configure_flags+=(-DOPTICL_WITH_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/venv/bin/python")
}

# Builds the targets, and makes sure of a device to run them on.
build() {
  need "${build_packages[@]}"
  cmake --preset release --log-level=WARNING ${CI:+-DOPTICL_WERROR=ON} "${configure_flags[@]}" >/dev/null
  cmake --build --preset release --parallel "$(nproc)" --target "$@"
  if ! build/opticl devices >/dev/null; then
    echo "PoCL will run the kernels on the CPU."
    need pocl-opencl-icd
  fi
}
