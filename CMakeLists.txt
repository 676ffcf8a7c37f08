cmake_minimum_required(VERSION 3.22)
project(opticl VERSION 0.3.0 DESCRIPTION "Optical imaging on any OpenCL device" LANGUAGES C CXX)

option(OPTICL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPTICL_WITH_PYTHON "Build the Python package" OFF)
set(OPTICL_PACKAGE source CACHE STRING "What is being made: source, wheel or windows")
option(OPTICL_WERROR "Treat compiler warnings in the source as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  add_compile_options(-Wno-restrict -Wno-array-bounds) # GCC 12 sees faults in plain string and vector insertions
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>) # it takes the included sources for headers
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

if(WIN32)
  set(other_system posix)
else()
  set(other_system windows)
endif()

# Gives a target every .cpp file below the folders, so that a new file needs no entry here.
function(opticl_sources target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX /host/platform/${other_system}/)
  target_sources(${target} PRIVATE ${sources})
  # Reading the libraries' headers takes most of the time, so a unity build compiles each folder as one file.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # Clients see the public headers alone.
  if(NOT ARGV1 MATCHES "tools/")
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/host)
  endif()
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
  target_compile_definitions(${target} PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
  if(OPTICL_WERROR AND NOT target MATCHES "tests")
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# The compute library links to no file-format library.
add_library(opticl SHARED)
add_library(opticl::opticl ALIAS opticl)
opticl_sources(opticl host/platform host/data host/geometry host/runtime host/fft host/algorithms host/pipeline)
opticl_embed(opticl kernels_cl *.cl)
opticl_embed(opticl data tuning/*.json)
target_include_directories(opticl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(opticl PUBLIC cxx_std_20)
target_link_libraries(opticl PRIVATE OpenCL::OpenCL nlohmann_json::nlohmann_json Eigen3::Eigen PkgConfig::QHULL
                                     ${CMAKE_DL_LIBS})
# For the records that kernels share with the host.
target_include_directories(opticl PRIVATE kernels_cl)
target_include_directories(opticl SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
target_compile_definitions(opticl PRIVATE OPTICL_VERSION="${PROJECT_VERSION}" OPTICL_PACKAGE="${OPTICL_PACKAGE}")
opticl_link_optional(opticl CLFFT)
# VkFFT only prints kernels, and optimising its 30,000 lines would take minutes.
set_source_files_properties(host/fft/vkfft.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_library(opticl-io SHARED)
add_library(opticl::io ALIAS opticl-io)
opticl_sources(opticl-io host/io)
opticl_embed(opticl-io data/pictures *.txt)
target_link_libraries(opticl-io PUBLIC opticl PRIVATE TIFF::TIFF ZLIB::ZLIB PNG::PNG JPEG::JPEG pugixml::pugixml Eigen3::Eigen
                                                      PkgConfig::EXIF nlohmann_json::nlohmann_json)
opticl_link_optional(opticl-io FITS)
foreach(module HDF VIDEO)
  target_compile_definitions(opticl-io PRIVATE OPTICL_WITH_${module}=$<BOOL:${OPTICL_WITH_${module}}>)
endforeach()
foreach(switch OPTICL_WITH_GDAL OPTICL_BORROWS_GDAL)
  target_compile_definitions(opticl-io PUBLIC $<BUILD_INTERFACE:${switch}=$<BOOL:${${switch}}>>)
endforeach()

add_library(opticl-job SHARED)
add_library(opticl::job ALIAS opticl-job)
opticl_sources(opticl-job host/job)
target_link_libraries(opticl-job PUBLIC opticl-io PRIVATE nlohmann_json::nlohmann_json)

# Loading OpenCV or GDAL takes longer than most jobs, so each is behind a library that is opened when a file needs it.

function(opticl_module name)
  add_library(opticl-${name} SHARED)
  opticl_sources(opticl-${name} host/modules/${name})
  target_link_libraries(opticl-${name} PRIVATE opticl-io ${ARGN})
  set(opticl_modules ${opticl_modules} opticl-${name} PARENT_SCOPE)
endfunction()

if(OPTICL_BORROWS_GDAL)
  opticl_module(geo)
  target_include_directories(opticl-geo SYSTEM PRIVATE ${GDAL_HEADERS})
elseif(OPTICL_WITH_GDAL)
  opticl_module(geo PkgConfig::GDAL)
endif()
if(OPTICL_WITH_VIDEO)
  opticl_module(video PkgConfig::VIDEO)
endif()
if(OPTICL_WITH_SCREEN)
  opticl_module(screen opticl-opencv ${OPENCV_VIDEOIO_LIBRARY} ${OPENCV_HIGHGUI_LIBRARY})
endif()
if(OPTICL_WITH_FACES)
  opticl_module(faces opticl-opencv ${OPENCV_OBJDETECT_LIBRARY})
  target_compile_definitions(opticl-faces PRIVATE OPTICL_FACE_CASCADE="${OPENCV_FACE_CASCADE}")
endif()
if(OPTICL_WITH_HDF)
  opticl_module(hdf PkgConfig::HDF)
endif()
if(OPTICL_WITH_CERES)
  opticl_module(adjust Ceres::ceres)
  # MinGW would hide the Bessel functions that Ceres's headers name.
  set_target_properties(opticl-adjust PROPERTIES CXX_EXTENSIONS ON)
endif()
if(OPTICL_WITH_MPI)
  opticl_module(mpi PkgConfig::MPI)
endif()

add_executable(opticl-cli)
set_target_properties(opticl-cli PROPERTIES OUTPUT_NAME opticl)
opticl_sources(opticl-cli tools/cli tools/bench)
target_compile_definitions(opticl-cli PRIVATE OPTICL_WITH_CLFFT=$<BOOL:${OPTICL_WITH_CLFFT}>)
target_include_directories(opticl-cli PRIVATE tools)
target_link_libraries(opticl-cli PRIVATE opticl-job CLI11::CLI11 nlohmann_json::nlohmann_json)
opticl_link_optional(opticl-cli CLBLAST)

add_dependencies(opticl-cli opticl-job ${opticl_modules})

include(cmake/Install.cmake)

if(OPTICL_WITH_PYTHON)
  add_subdirectory(tools/python)
endif()

if(OPTICL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
