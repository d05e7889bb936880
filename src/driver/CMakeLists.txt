file(GLOB sources CONFIGURE_DEPENDS *.c)
lockstep_api_library(cuda SONAME libcuda.so.1 DIRECTORY "${LOCKSTEP_CPU_LIB_DIR}"
  ERRORS "CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+"
  HEADERS cuda.h cudaTypedefs.h cudaGL.h cudaEGL.h cudaVDPAU.h cudaProfiler.h
    cudaGLTypedefs.h cudaProfilerTypedefs.h
  WATCHED SOURCES ${sources})
target_link_libraries(cuda PRIVATE lockstep_check lockstep_model lockstep_engine jansson)
target_link_options(cuda PRIVATE LINKER:--build-id)
add_custom_command(TARGET cuda POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1 "${LOCKSTEP_CPU_LIB_DIR}/libcuda.so" VERBATIM)
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_driver cuda)
