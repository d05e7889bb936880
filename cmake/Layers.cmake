# Each folder of src/ with a CMakeLists.txt is a layer.

# lockstep_layer(<name> [libraries...]): the static library lockstep_<name>, of every C file in src/<name>.
function(lockstep_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.c")
  add_library(lockstep_${name} STATIC ${sources})
  target_link_libraries(lockstep_${name} PUBLIC ${ARGN})
  if(LOCKSTEP_FUZZ AND name MATCHES "^(base|ir|ptx|model|report)$") # what the fuzzers reach
    target_compile_options(lockstep_${name} PRIVATE -O1 -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# Adds each folder of `parent` that has a CMakeLists.txt.
function(lockstep_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# The target `product`: every program and library of src/, and no tests.
function(lockstep_add_product)
  add_custom_target(product)
  get_directory_property(layers SUBDIRECTORIES)
  foreach(layer IN LISTS layers)
    get_directory_property(targets DIRECTORY "${layer}" BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
      if(NOT excluded)
        add_dependencies(product ${target})
      endif()
    endforeach()
  endforeach()
endfunction()
