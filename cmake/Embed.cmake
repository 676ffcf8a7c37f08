# opticl_embed(<target> <folder> <pattern>) compiles the matching files into the target.
# At run time they are known by their paths below the folder.
function(opticl_embed target folder pattern)
  cmake_path(ABSOLUTE_PATH folder OUTPUT_VARIABLE root)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/${pattern})
  string(MAKE_C_IDENTIFIER ${target}_${folder} name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DFILES=${files}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${folder}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(code "#include <opticl/embedded.hpp>\n\nstatic const opticl::EmbeddedFiles files{\n")
  foreach(path IN LISTS FILES)
    file(RELATIVE_PATH name ${ROOT} ${path})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND code "    {\"${name}\", \"${escaped}\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}};\n")
endif()
