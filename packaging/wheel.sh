# shellcheck shell=bash
# The wheel for Linux. Part of tools/package.
# shellcheck disable=SC2034,SC2154

largest_wheel=30000000
left_out=(-DOPTICL_WITH_{CLFFT,VIDEO,HDF,MPI,SCREEN,FACES}"=OFF")

debian_licences() {
  local package
  for package; do keep_licence "$package" "/usr/share/doc/$package/copyright"; done
}

# Of what is compiled in from headers, and the texts that Debian's files only name.
common_licences() {
  debian_licences lib{cli11,eigen3,fmt,gdal,vkfft}-dev nlohmann-json3-dev opencl-{c,clhpp}-headers
  keep_licence nanobind "$(find "$work/python" -path '*nanobind-*' -name LICENSE | head -1)"
  local text
  for text in Apache-2.0 LGPL-2.1 MPL-2.0; do keep_licence "$text" "/usr/share/common-licenses/$text"; done
}

# Those of the libraries that auditwheel copied, whose names it has given a digest.
bundled_licences() {
  local library
  for library in "$1"/opticl.libs/*; do
    library=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
    debian_licences "$(dpkg-query --search "*-linux-gnu/$library" | head -1 | cut -d : -f 1)"
  done
}

build_wheel() {
  need "${build_packages[@]}" dpkg-dev lib{deflate,lzma,zstd}-dev
  packaging_tools
  export PREFIX=$work/linux PATH=$work/python/bin:$PATH
  toolchain=()
  libraries_without_gpl
  local flags=(-DOPTICL_PACKAGE=wheel -DCMAKE_PREFIX_PATH="$PREFIX" "${left_out[@]}"
    -DCMAKE_CXX_STANDARD_LIBRARIES='-ljpeg -ldeflate -llzma -lzstd -lz' -DCMAKE_SHARED_LINKER_FLAGS='-Wl,--exclude-libs=ALL')
  CMAKE_GENERATOR=Ninja quietly python -m pip wheel . --no-deps --no-build-isolation -w "$away/plain" \
    -Cbuild-dir="$work/wheel" "${flags[@]/#-D/-Ccmake.define.}"
  quietly auditwheel repair "$away"/plain/*.whl -w "$away/repaired"
  quietly python -m wheel unpack "$away"/repaired/*.whl -d "$away/unpacked"
  common_licences
  bundled_licences "$away/unpacked/opticl-$version"
  cp -r "$PREFIX/licences" "$away/unpacked/opticl-$version/opticl"
  rm -f dist/*manylinux*.whl
  python -m wheel pack "$away"/unpacked/* -d dist
  (($(stat -c %s dist/*manylinux*.whl) < largest_wheel))
}

test_wheel() {
  need debootstrap
  local root=$work/debian13
  [[ -d $root ]] || quietly "${as_root[@]}" debootstrap --variant=minbase trixie "$root"
  # The root has no /sys, where PoCL would learn of the processor.
  in_root() {
    "${as_root[@]}" unshare --root="$root" --mount-proc env -i HOME=/root PATH=/test/venv/bin:/usr/sbin:/usr/bin \
      LANG=C.UTF-8 HWLOC_SYNTHETIC="node:1(memory=8GB) core:$(nproc) pu:1" "$@"
  }
  quietly in_root apt-get install -y --no-install-recommends python3-venv pocl-opencl-icd
  quietly python -m pip download -d "$away/wheels" --python-version 3.13 --only-binary :all: pytest 'rasterio>=1.4'
  "${as_root[@]}" rm -rf "$root/test"
  "${as_root[@]}" mkdir "$root/test"
  "${as_root[@]}" cp -r "$away"/{packages,wheels} dist/*manylinux*.whl "$root/test"
  in_root python3 -m venv /test/venv
  in_root pip install -q --no-index -f /test -f /test/wheels opticl pytest
  in_root pytest -q /test/packages
  in_root pip install -q --no-index -f /test -f /test/wheels 'opticl[geo]'
  in_root OPTICL_HAS=geo pytest -q /test/packages -k geo
}

wheel() {
  build_wheel
  test_wheel
}
