file(GLOB sources CONFIGURE_DEPENDS *.c dispatch/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(lockstep_cli STATIC ${sources})
target_link_libraries(lockstep_cli PUBLIC lockstep_tool lockstep_report jansson xxhash)
target_link_libraries(lockstep_cli PUBLIC lockstep-shader png m)
target_include_directories(lockstep_cli SYSTEM PRIVATE "${LOCKSTEP_OPENCL_INCLUDE_DIR}") # for cl_half.h
target_compile_definitions(lockstep_cli PUBLIC
  LOCKSTEP_VERSION="${PROJECT_VERSION}" LOCKSTEP_LLVM_VERSION=${LOCKSTEP_LLVM_VERSION})

add_executable(lockstep main.c)
target_link_libraries(lockstep PRIVATE lockstep_cli)
set_target_properties(lockstep PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${LOCKSTEP_BIN_DIR}"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib")
add_dependencies(lockstep lockstep-hook)
configure_file(compat/cuda_runtime.h "${PROJECT_BINARY_DIR}/share/compat/cuda_runtime.h" COPYONLY)
