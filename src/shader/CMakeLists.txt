# liblockstep-shader.so. Slang and NVRTC are opened at run time, so the build needs neither.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(lockstep-shader SHARED ${sources})
target_include_directories(lockstep-shader PUBLIC include)
target_include_directories(lockstep-shader SYSTEM PRIVATE "${LOCKSTEP_OPENCL_INCLUDE_DIR}") # for cl_half.h
target_link_libraries(lockstep-shader PRIVATE lockstep_device jansson xxhash m)
target_compile_definitions(lockstep-shader PRIVATE SHADER_SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
set_property(SOURCE front/slang.c PROPERTY OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/front/prelude.hlsl")
set_property(SOURCE translate/translate.c PROPERTY OBJECT_DEPENDS
  "${CMAKE_CURRENT_SOURCE_DIR}/translate/runtime.cuh" "${CMAKE_CURRENT_SOURCE_DIR}/translate/textures.cuh")
configure_file(include/lockstep/shader.h "${PROJECT_BINARY_DIR}/include/lockstep/shader.h" COPYONLY)
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_shader lockstep-shader)

# The library's name holds its version, which so becomes part of our build id and of every cache key.
file(GLOB installed CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/.deps/slang/lib/python3*/site-packages/slangtorch/bin/libslang-compiler.so.*")
set(LOCKSTEP_SLANG "" CACHE FILEPATH "Slang's libslang-compiler.so, if it is not the one that `make` installs")
set(slang ${LOCKSTEP_SLANG} ${installed} libslang-compiler.so)
list(GET slang 0 slang)
if(EXISTS "${slang}")
  file(REAL_PATH "${slang}" slang)
  file(COPY "${slang}" DESTINATION "${LOCKSTEP_LIB_DIR}/slang")
else()
  message(STATUS "Slang is not installed, so HLSL will not compile; `scripts/setup build` installs it")
endif()
cmake_path(GET slang FILENAME slang_name)
set_property(SOURCE front/slang.c PROPERTY COMPILE_DEFINITIONS SLANG_LIBRARY="${slang_name}")
