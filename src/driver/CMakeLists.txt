# The models in gpus/, and the names of the toolkit's device attributes, become tables in the library.
file(GLOB model_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/gpus/*.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model_files})
set(models "")
foreach(file IN LISTS model_files)
  cmake_path(GET file STEM name)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND models "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(STRINGS "${LOCKSTEP_CUDA_INCLUDE_DIR}/cuda.h" attributes REGEX "^ +CU_DEVICE_ATTRIBUTE_[A-Z0-9_]+ *= *[0-9]+")
string(REGEX MATCHALL "CU_DEVICE_ATTRIBUTE_[A-Z0-9_]+ *= *[0-9]+" attributes "${attributes}")
list(TRANSFORM attributes REPLACE "CU_DEVICE_ATTRIBUTE_([A-Z0-9_]+) *= *([0-9]+)" "    {\"\\1\", \\2},\n")
string(JOIN "" attributes ${attributes})
string(TOLOWER "${attributes}" attributes)
configure_file(gpu_tables.c.in gpu_tables.c @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.c)
lockstep_api_library(cuda SONAME libcuda.so.1 DIRECTORY "${LOCKSTEP_CPU_LIB_DIR}"
  ERRORS "CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+"
  HEADERS cuda.h cudaTypedefs.h cudaGL.h cudaEGL.h cudaVDPAU.h cudaProfiler.h
    cudaGLTypedefs.h cudaProfilerTypedefs.h
  SOURCES ${sources} "${CMAKE_CURRENT_BINARY_DIR}/gpu_tables.c")
target_link_libraries(cuda PRIVATE lockstep_check lockstep_engine jansson)
target_link_options(cuda PRIVATE LINKER:--build-id)
add_custom_command(TARGET cuda POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1 "${LOCKSTEP_CPU_LIB_DIR}/libcuda.so")
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_driver cuda)
