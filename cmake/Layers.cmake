# Each folder of src/ with a CMakeLists.txt is a layer.

# lockstep_layer(<name> [libraries...]): the static library lockstep_<name>, of every C file in src/<name>.
function(lockstep_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.c")
  add_library(lockstep_${name} STATIC ${sources})
  target_link_libraries(lockstep_${name} PUBLIC ${ARGN})
endfunction()

# Adds each folder of `parent` that has a CMakeLists.txt.
function(lockstep_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
