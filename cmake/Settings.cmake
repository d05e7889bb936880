# Compiler settings and output folders shared by every target.

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow)
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-bitwise-instead-of-logical>) # `|` asks for every modifier
include_directories(src)
if(LOCKSTEP_WERROR)
  add_compile_options(-Werror)
endif()
if(LOCKSTEP_SANITIZE STREQUAL "ON")
  set(LOCKSTEP_SANITIZE address,undefined)
endif()
if(LOCKSTEP_SANITIZE)
  add_compile_options(-fsanitize=${LOCKSTEP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>) # it tells void * from other pointers
  add_link_options(-fsanitize=${LOCKSTEP_SANITIZE})
endif()
if(LOCKSTEP_SANITIZE MATCHES address)
  add_compile_definitions(LOCKSTEP_ADDRESS_SANITIZER)
elseif(LOCKSTEP_SANITIZE MATCHES thread)
  add_compile_definitions(LOCKSTEP_THREAD_SANITIZER)
endif()

set(LOCKSTEP_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(LOCKSTEP_LIB_DIR "${PROJECT_BINARY_DIR}/lib")
# Libraries that must not shadow NVIDIA's on a machine with a GPU.
set(LOCKSTEP_CPU_LIB_DIR "${LOCKSTEP_LIB_DIR}/cpu")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${LOCKSTEP_LIB_DIR}")
