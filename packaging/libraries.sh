# shellcheck shell=bash
# Builds static libraries from Debian's sources into $PREFIX, with the CMake flags in `toolchain`.
sources=$PWD/build/package/sources

# Unpacks a source package into $sources/NAME, and leaves the system's package lists alone.
fetch() {
  [[ ! -d $sources/$1 ]] || return 0
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$sources/list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$sources/cache"
    -o "Dir::State::Lists=$sources/lists" -o APT::Sandbox::User="$(id -un)")
  if [[ ! -e $sources/list ]]; then
    mkdir -p "$sources"/{lists/partial,cache}
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >"$sources/list"
    "${apt[@]}" update
  fi
  (cd "$sources" && "${apt[@]}" source --download-only "$1" && dpkg-source --no-check -x "$1"_*.dsc "$1") >/dev/null
}

keep_licence() { install -D -m 644 "$2" "$PREFIX/licences/$1.txt"; }

# library NAME[/FOLDER] FLAGS...
library() {
  local name=${1%%/*}
  [[ ! -e $PREFIX/licences/$name.txt ]] || return 0
  echo "Building $name"
  fetch "$name"
  local build=$PREFIX/build/$name
  # shellcheck disable=SC2154
  quietly cmake -S "$sources/$1" -B "$build" -G Ninja "${toolchain[@]}" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
    -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_LIBDIR:STRING=lib -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_{C,CXX}_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_TESTING=OFF "${@:2}"
  quietly cmake --build "$build" --parallel "$(nproc)" --target install
  keep_licence "$name" "$sources/$name/debian/copyright"
}

# Debian's own builds of these bring in libraries under the GPL: JBIG, GnuTLS's helpers through curl, and SuiteSparse.
# Arguments go to CFITSIO's build.
libraries_without_gpl() {
  library tiff -D{jbig,webp,lerc,jpeg12,cxx,tiff-tools,tiff-tests,tiff-contrib,tiff-docs}=OFF
  fetch cfitsio
  # Debian's source lacks a header of the Fortran interface, which is not needed.
  sed -i 's/f77_wrap[0-9]\.c//g' "$sources/cfitsio/CMakeLists.txt"
  library cfitsio -DUSE_CURL=OFF -DUSE_PTHREADS=ON "$@"
  library ceres-solver -D{MINIGLOG,EIGENSPARSE}=ON -DMINIGLOG_MAX_LOG_LEVEL=-3 -DEigen3_DIR=/usr/share/eigen3/cmake \
    -D{GFLAGS,SUITESPARSE,CXSPARSE,LAPACK,CUDA,SCHUR_SPECIALIZATIONS,BUILD_EXAMPLES,BUILD_BENCHMARKS}=OFF
}

# Those that are headers alone serve every system as they are.
windows_headers() {
  mkdir -p "$PREFIX"/{include,lib/pkgconfig,linker,share/cmake}
  cp -r /usr/share/cmake/{CLI11,nlohmann_json} "$PREFIX/share/cmake"
  ln -sfn -t "$PREFIX/include" /usr/include/{CL,CLI,gdal,nlohmann,vkFFT.h} /usr/x86_64-w64-mingw32/include/z{lib,conf}.h
  ln -sf "$(command -v ld.lld)" "$PREFIX/linker"
}

# GCC 12.2's paths give UTF-8 but take Latin-1. Later releases take UTF-8, as this copy of the header does.
mend_paths() {
  local header=$PREFIX/mended/bits/fs_path.h
  [[ ! -e $header ]] || return 0
  mkdir -p "$(dirname "$header")"
  sed '/if constexpr (is_same_v<_EcharT, char>)$/ a return __detail::__wstr_from_utf8(string_view(__f, __l - __f));\nelse if constexpr (false)' \
    "$(x86_64-w64-mingw32-g++-posix -print-file-name=include/c++/bits/fs_path.h)" >"$header"
}

# Windows gets OpenCL.dll with a GPU's driver, so only the names in it are needed.
opencl_import_library() {
  nm -D --defined-only --without-symbol-versions /usr/lib/*-linux-gnu/libOpenCL.so |
    awk 'BEGIN {print "LIBRARY OpenCL.dll\nEXPORTS"} $3 ~ /^cl/ {print $3}' >"$PREFIX/lib/OpenCL.def"
  x86_64-w64-mingw32-dlltool -d "$PREFIX/lib/OpenCL.def" -l "$PREFIX/lib/libOpenCL.a"
}

# It is a DLL of its own, so that users can replace it as its licence asks.
windows_libexif() (
  [[ ! -e $PREFIX/licences/libexif.txt ]] || return 0
  fetch libexif
  cd "$sources/libexif" || exit
  quietly autoreconf --install
  quietly ./configure --host=x86_64-w64-mingw32 --prefix="$PREFIX" --disable-{nls,docs,static} CFLAGS=-O2
  quietly make -j "$(nproc)" -C libexif install
  cp libexif.pc "$PREFIX/lib/pkgconfig"
  keep_licence libexif debian/copyright
)

windows_libraries() {
  windows_headers
  mend_paths
  opencl_import_library
  cp /usr/x86_64-w64-mingw32/lib/libz.a "$PREFIX/lib"
  library libpng1.6 -DPNG_{SHARED,TESTS,EXECUTABLES}=OFF
  library libjpeg-turbo -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF
  library libzstd/build/cmake -DZSTD_BUILD_{SHARED,PROGRAMS,TESTS}=OFF -DZSTD_{LEGACY,MULTITHREAD}_SUPPORT=OFF
  library fmtlib -DFMT_{TEST,DOC}=OFF
  library pugixml
  library qhull
  ln -sf libqhullstatic_r.a "$PREFIX/lib/libqhull_r.a"
  windows_libexif
  libraries_without_gpl -DCMAKE_C_FLAGS="-include $PWD/packaging/utf8_names.h"
}
