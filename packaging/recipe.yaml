package:
  name: opticl
  version: ${{ env.get("OPTICL_VERSION") }}

source:
  - path: ..
  # conda-forge lacks VkFFT, which is one header.
  - path: /usr/include/vkFFT.h
    target_directory: vkfft

build:
  script:
    - export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT
    # conda-forge's HDF5 has no file for pkg-config.
    - |
      printf 'Name: hdf5\nDescription: HDF5\nVersion: 1.14\nLibs: -L%s/lib -lhdf5\n' $PREFIX >hdf5.pc
    - export PKG_CONFIG_PATH=$SRC_DIR:$PREFIX/lib/pkgconfig:$PREFIX/share/pkgconfig
    - cmake -S . -B conda-build $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DOPTICL_BUILD_TESTS=OFF
      -DOPTICL_WITH_PYTHON=ON -DPython_EXECUTABLE=$PYTHON -DOPTICL_PYTHON_FOLDER=$SP_DIR/opticl -DVKFFT_INCLUDE_DIR=$SRC_DIR/vkfft
      -DOPTICL_WITH_{FITS,GDAL,VIDEO,HDF,MPI,CERES,CLBLAST}=ON
    - cmake --build conda-build -- -k 0
    - cmake --install conda-build --strip

requirements:
  build:
    - gxx_linux-64 15.*
    - gcc_linux-64 15.*
    - sysroot_linux-64 2.34.*
    - cmake
    - ninja
    - pkg-config
  host:
    - python 3.12.*
    - numpy
    - nanobind >=2.4
    - ceres-solver * cpu*
    - cfitsio
    - clblast
    - clhpp
    - cli11
    - eigen
    - expat
    - ffmpeg 8.*
    - fmt
    - hdf5
    - libexif
    - libgdal-core
    - libgdal-netcdf
    - libjpeg-turbo
    - libmatio
    - libopencv
    - libpng
    - libtiff
    - nlohmann_json
    - ocl-icd
    - opencl-headers
    - openmpi
    - pugixml
    - qhull
    - zlib
  run:
    - python
    - numpy
    - clblast
    - libgdal-netcdf
    - ocl-icd-system

about:
  summary: Optical imaging on any OpenCL device
  license: MIT
  license_file: LICENSE
