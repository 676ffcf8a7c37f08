find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)

# The package is put together here, where the tests import it.
set(package ${PROJECT_BINARY_DIR}/python/opticl)

if(OPTICL_WINDOWS_PYTHON)
  include(cross.cmake)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(opticl-python NB_SUPPRESS_WARNINGS STABLE_ABI)
endif()
opticl_sources(opticl-python ../../tools/python/native)
target_link_libraries(opticl-python PRIVATE opticl-job)
add_dependencies(opticl-python opticl-job ${opticl_modules})
set_target_properties(opticl-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

file(GLOB files CONFIGURE_DEPENDS opticl/*.py opticl/*.pyi opticl/py.typed ${PROJECT_SOURCE_DIR}/cmake/packages.txt)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

# The stubs are written by running the module, which tools/package does under wine.
if(OPTICL_WINDOWS_PYTHON)
  return()
endif()

set(stubs ${package}/algorithms.pyi ${package}/simulate.pyi)
add_custom_command(
  OUTPUT ${stubs}
  COMMAND ${CMAKE_COMMAND} -E env --unset=OPTICL_PLUGIN_PATH PYTHONDONTWRITEBYTECODE=1
          ${Python_EXECUTABLE} -m opticl._stubs ${package}
  WORKING_DIRECTORY ${package}/..
  DEPENDS opticl-python opticl ${files}
  COMMENT "Writing the type stubs")
add_custom_target(opticl-stubs ALL DEPENDS ${stubs})

if(SKBUILD)
  install(TARGETS opticl-python DESTINATION .)
  install(FILES ${files} ${stubs} DESTINATION .)
  install(FILES opticl_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
elseif(OPTICL_PYTHON_FOLDER)
  set_target_properties(opticl-python PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS opticl-python DESTINATION ${OPTICL_PYTHON_FOLDER})
  install(FILES ${files} ${stubs} DESTINATION ${OPTICL_PYTHON_FOLDER})
endif()
