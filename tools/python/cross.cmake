# The module for the stable ABI of a Python for Windows, which FindPython and nanobind's package cannot run to ask.
cmake_path(GET nanobind_ROOT PARENT_PATH nanobind)
add_library(opticl-nanobind STATIC ${nanobind}/src/nb_combined.cpp)
target_include_directories(opticl-nanobind SYSTEM PUBLIC ${nanobind}/include ${nanobind}/ext/robin_map/include
                                                         ${OPTICL_WINDOWS_PYTHON}/include)
target_compile_definitions(opticl-nanobind PUBLIC Py_LIMITED_API=0x030C0000 MS_WIN64)
target_compile_options(opticl-nanobind PRIVATE -fno-strict-aliasing)
target_link_libraries(opticl-nanobind PUBLIC ${OPTICL_WINDOWS_PYTHON}/libs/python3.lib)

add_library(opticl-python MODULE)
target_link_libraries(opticl-python PRIVATE opticl-nanobind)
set_target_properties(opticl-python PROPERTIES PREFIX "" SUFFIX .pyd)
