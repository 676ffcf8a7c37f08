# shellcheck shell=bash
# The zip and the wheel for Windows. Part of tools/package.
# shellcheck disable=SC2154

cross_build() {
  need "${build_packages[@]}" auto{conf,make,point} dpkg-dev g++-mingw-w64-x86-64-posix libtool libz-mingw-w64-dev lld make nasm
  packaging_tools
  CONDA_OVERRIDE_WIN=10 environment "$work/windows-python" --platform win-64 python=3.12
  export PREFIX=$work/windows
  export PKG_CONFIG_LIBDIR=$PREFIX/lib/pkgconfig
  toolchain=(--toolchain "$PWD/packaging/mingw.cmake")
  windows_libraries
  quietly cmake -S . -B "$work/windows-build" -G Ninja "${toolchain[@]}" -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON \
    -DOPTICL_PACKAGE=windows -DOPTICL_BUILD_TESTS=OFF -DCMAKE_PREFIX_PATH="$PREFIX" "${left_out[@]}" \
    -DOPTICL_WITH_PYTHON=ON -DPython_EXECUTABLE="$work/python/bin/python" -DOPTICL_WINDOWS_PYTHON="$work/windows-python" \
    -DEigen3_DIR=/usr/share/eigen3/cmake -DCMAKE_CXX_STANDARD_LIBRARIES="-L$PREFIX/lib -ljpeg -lzstd -lz"
  cmake --build "$work/windows-build" --parallel "$(nproc)" -- -k 0
}

# What both packages hold.
install_for_windows() {
  quietly cmake --install "$work/windows-build" --strip --prefix "$1"
  local library
  for library in libstdc++-6.dll libgcc_s_seh-1.dll libwinpthread-1.dll; do
    x86_64-w64-mingw32-strip "$(x86_64-w64-mingw32-g++-posix -print-file-name=$library)" -o "$1/bin/$library"
  done
  cp "$PREFIX"/bin/libexif*.dll "$1/bin"
  common_licences
  debian_licences gcc-mingw-w64-base mingw-w64-common libz-mingw-w64-dev
  cp -r "$PREFIX/licences" "$1"
}

# Under wine it takes only pipes for its standard streams.
windows_python() { true | wine "$work/windows-python/python.exe" "$@" 2>&1 | cat; }

# pip_for_windows FOLDER PACKAGES...
pip_for_windows() {
  quietly "$work/python/bin/python" -m pip install --platform win_amd64 --only-binary :all: --target "$@"
}

pack_windows_wheel() {
  local python=$work/python/bin/python tree=$away/wheel
  install_for_windows "$tree/opticl"
  cp -L "$work"/windows-build/python/opticl/* "$tree/opticl"
  x86_64-w64-mingw32-strip "$tree/opticl/_native.pyd"
  cp tools/python/opticl_command.py "$tree"
  WINEPATH='' PYTHONPATH="Z:$tree;Z:$away/site" windows_python -B -m opticl._stubs "Z:$tree/opticl"
  quietly "$python" -c "from scikit_build_core.build import prepare_metadata_for_build_wheel as make; make('$tree')"
  printf 'Wheel-Version: 1.0\nGenerator: opticl\nRoot-Is-Purelib: false\nTag: cp312-abi3-win_amd64\n' \
    >"$tree/opticl-$version.dist-info/WHEEL"
  "$python" -m wheel pack "$tree" -d dist
}

test_windows() {
  unzip -q "dist/$folder.zip" -d "$away/Program Files"
  local unpacked="$away/Program Files/$folder"
  quietly cmake -S examples/plugin -B "$away/plugin" -G Ninja "${toolchain[@]}" -Dopticl_DIR="$unpacked/lib/cmake/opticl"
  quietly cmake --build "$away/plugin"
  build opticl-cli
  build/opticl simulate stereo --size 96x160 -o "$away/packages/left.png" --save right="$away/packages/right.png" -q
  build/opticl match "$away"/packages/{left,right}.png -o "$away/packages/linux.npy" -q
  pip_for_windows "$away/site" dist/*win_amd64.whl
  cd "$away" || exit
  export PYTHONPATH=Z:$away/site WINEPATH=Z:$unpacked/bin OPTICL_TEST_PLUGIN=Z:$away/plugin/libthreshold.dll
  windows_python -m pytest -q --tb=short packages
  pip_for_windows "$away/site" 'rasterio>=1.4'
  OPTICL_HAS=geo OPTICL_RASTERIO=Z:$away/site windows_python -m pytest -q packages -k geo
}

windows() {
  need pocl-opencl-icd unzip wine wine64 zip
  cross_build
  unset PKG_CONFIG_LIBDIR
  export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=' LANG=C.UTF-8
  quietly wine winecfg -v win10
  # Wine 8 cannot answer what Python would ask through it.
  rm -f "$work/windows-python/DLLs/_wmi.pyd"
  folder=opticl-$version-windows-x64
  install_for_windows "$away/$folder"
  rm -f dist/*-windows-x64.zip dist/*win_amd64.whl
  (cd "$away" && zip -qr "$OLDPWD/dist/$folder.zip" "$folder")
  # Wine 8 lacks functions of the C library that NumPy 2 calls.
  pip_for_windows "$away/site" 'numpy<2' pytest colorama
  pack_windows_wheel
  test_windows
}
