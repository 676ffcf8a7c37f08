find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The package is put together here, where the tests import it.
set(package ${PROJECT_BINARY_DIR}/python/opticl)

nanobind_add_module(opticl-python NB_SUPPRESS_WARNINGS)
opticl_sources(opticl-python ../../tools/python/native)
target_link_libraries(opticl-python PRIVATE opticl-job)
add_dependencies(opticl-python ${opticl_modules})
set_target_properties(opticl-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

file(GLOB files CONFIGURE_DEPENDS opticl/*.py opticl/*.pyi opticl/py.typed ${PROJECT_SOURCE_DIR}/cmake/packages.txt)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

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
endif()
