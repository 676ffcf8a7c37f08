find_package(doctest REQUIRED)

add_executable(opticl-tests)
opticl_sources(opticl-tests support runtime io fft algorithms pipeline job cli)
opticl_embed(opticl-tests kernels *.cl)
opticl_link_optional(opticl-tests FITS)
opticl_link_optional(opticl-tests CLFFT)

# Naming the modules lets a tool that follows a program's libraries find them.
target_link_options(opticl-tests PRIVATE LINKER:--no-as-needed)
target_link_libraries(opticl-tests PRIVATE $<TARGET_NAME_IF_EXISTS:opticl-geo> opticl-opencv)
target_include_directories(opticl-tests PRIVATE .)
target_compile_options(opticl-tests PRIVATE -O1)
target_compile_definitions(opticl-tests PRIVATE OPTICL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(opticl-tests PRIVATE opticl-job doctest::doctest nlohmann_json::nlohmann_json)

add_library(opticl-faulty-driver MODULE)
opticl_sources(opticl-faulty-driver faulty_driver)
add_library(opticl-meddler MODULE)
opticl_sources(opticl-meddler meddler)
target_link_libraries(opticl-meddler PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
add_dependencies(opticl-tests opticl-cli opticl-faulty-driver opticl-meddler)

if(OPTICL_WITH_SCREEN)
  add_executable(opticl-camera-example ../examples/camera.cpp)
  target_link_libraries(opticl-camera-example PRIVATE opticl opticl-opencv ${OPENCV_VIDEOIO_LIBRARY})
  add_dependencies(opticl-tests opticl-camera-example)
endif()

set(skipped_status 77)
target_compile_definitions(opticl-tests PRIVATE OPTICL_SKIPPED_STATUS=${skipped_status})

function(opticl_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(variables OPTICL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  # Binaries are kept for the tests of the cache, and for those that start the command hundreds of times.
  if(NOT name MATCHES "runtime/program|fft/vkfft|cli/drivers|scripts/files|python/running")
    list(APPEND variables OPTICL_KEEP_BINARIES=off)
  endif()
  # The longest start first, so that no core is left idle at the end.
  if(name MATCHES "speckle$|wavefront|launch|scripts/|cli/command|afst|vkfft")
    set_tests_properties(${name} PROPERTIES COST 1)
  endif()
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${variables}"
    FAIL_REGULAR_EXPRESSION "test cases: +0 "
    SKIP_RETURN_CODE ${skipped_status})
endfunction()

# One CTest entry per file, so that its cases share a device and its compiled kernels, and one for its samples.
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
foreach(file IN LISTS files)
  string(REPLACE _test.cpp "" name ${file})
  opticl_test(${name} opticl-tests --source-file=*/tests/${file} --test-suite-exclude=samples)
  file(STRINGS ${file} sample_cases REGEX "^SAMPLE_CASE")
  if(sample_cases)
    opticl_test(${name}/samples opticl-tests --source-file=*/tests/${file} --test-suite=samples --no-skip)
  endif()
endforeach()

add_executable(opticl-closed-loop-example ../examples/closed_loop.cpp)
target_link_libraries(opticl-closed-loop-example PRIVATE opticl)
opticl_test(examples/closed_loop opticl-closed-loop-example)

file(GLOB scripts CONFIGURE_DEPENDS scripts/*.sh scripts/*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  opticl_test(scripts/${name} ${script} ${PROJECT_BINARY_DIR})
endforeach()

if(OPTICL_WITH_PYTHON)
  file(GLOB modules CONFIGURE_DEPENDS python/test_*.py)
  foreach(module IN LISTS modules)
    cmake_path(GET module STEM name)
    string(REPLACE test_ python/ name ${name})
    opticl_test(${name} ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
                PATH=${PROJECT_BINARY_DIR}:$ENV{PATH} ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${module})
  endforeach()
endif()
