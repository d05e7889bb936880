# An ordinary CUDA program. The library takes only a libcuda from src/, and runs on whichever it finds.

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")

# The command compiles users' shaders against these copies.
file(GLOB device_sources CONFIGURE_DEPENDS kernels/* include/*)
file(GLOB examples CONFIGURE_DEPENDS examples/*)
foreach(source IN LISTS device_sources examples)
  file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${source}")
  configure_file("${source}" "${PROJECT_BINARY_DIR}/share/render/${name}" COPYONLY)
endforeach()

foreach(module fixed program)
  set(ptx "${CMAKE_CURRENT_BINARY_DIR}/${module}.ptx")
  add_custom_command(OUTPUT "${ptx}"
    COMMAND "${LOCKSTEP_NVCC}" -arch=compute_75 -ptx -lineinfo "${CMAKE_CURRENT_SOURCE_DIR}/kernels/${module}.cu" -o "${ptx}"
    DEPENDS ${device_sources} VERBATIM)
  set_property(SOURCE host/api.c APPEND PROPERTY OBJECT_DEPENDS "${ptx}")
endforeach()
set_property(SOURCE host/api.c PROPERTY COMPILE_DEFINITIONS PTX_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB sources CONFIGURE_DEPENDS host/*.c)
add_library(lockstep-render SHARED ${sources})
target_include_directories(lockstep-render PUBLIC include)
target_link_libraries(lockstep-render PRIVATE cuda m)

file(GLOB sources CONFIGURE_DEPENDS command/*.c)
add_executable(render-command ${sources})
target_link_libraries(render-command PRIVATE lockstep-render lockstep_base assimp jansson png resolv stb m)
set_target_properties(render-command PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${LOCKSTEP_LIB_DIR}")
