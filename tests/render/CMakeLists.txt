# The C tests use the renderer's API, and the Python ones its command. `lockstep run` gives the former a libcuda.

set(kernels "${PROJECT_SOURCE_DIR}/render/kernels")
file(GLOB kernel_sources "${kernels}/*")
foreach(shaders "${PROJECT_SOURCE_DIR}/render/examples/terrain.cu" "${PROJECT_SOURCE_DIR}/render/examples/explode.cu"
        "${CMAKE_CURRENT_SOURCE_DIR}/ragged.cu")
  cmake_path(GET shaders STEM name)
  add_custom_command(OUTPUT ${name}.ptx
    COMMAND lockstep cc -arch=compute_75 -ptx -lineinfo -DRENDER_WITHOUT_RAYS -I "${kernels}" -include shader.cuh
            -include "${shaders}" "${kernels}/program.cu" -o ${name}.ptx
    DEPENDS "${shaders}" ${kernel_sources} VERBATIM)
  list(APPEND programs ${name}.ptx)
endforeach()

# Mesa is installed only for tests, so nothing here may need it when CMake runs.
add_library(render-reference STATIC EXCLUDE_FROM_ALL opengl.c shapes.c)
target_include_directories(render-reference PUBLIC .)
target_link_libraries(render-reference PUBLIC lockstep-render EGL OpenGL m)
set(glsl "${CMAKE_CURRENT_SOURCE_DIR}/reference.glsl")
set_source_files_properties(opengl.c PROPERTIES OBJECT_DEPENDS "${glsl}" COMPILE_DEFINITIONS REFERENCE_GLSL="${glsl}")

add_library(render-test-support STATIC support.c ${programs})
target_include_directories(render-test-support PUBLIC ../unit)
target_link_libraries(render-test-support PUBLIC render-reference cmocka png)

set(settings "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep" "LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache"
  MESA_SHADER_CACHE_DISABLE=true)
file(GLOB suites CONFIGURE_DEPENDS test_*.c test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/test_(.*)\\..*" "\\1" topic "${suite}")
  if(suite MATCHES "\\.py$")
    add_test(NAME render/${topic} COMMAND Python3::Interpreter -B "${suite}")
  else()
    add_executable(test_render_${topic} "${suite}")
    target_link_libraries(test_render_${topic} PRIVATE render-test-support)
    add_test(NAME render/${topic} COMMAND lockstep run $<TARGET_FILE:test_render_${topic}>)
  endif()
  set_tests_properties(render/${topic} PROPERTIES LABELS render TIMEOUT 600 ENVIRONMENT "${settings}")
endforeach()
