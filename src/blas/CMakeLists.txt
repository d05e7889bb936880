set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_blas m)

# cuBLAS's headers are a large package of their own. With none, no program can be built against it either.
if(NOT EXISTS "${LOCKSTEP_CUDA_INCLUDE_DIR}/cublas_api.h")
  message(STATUS "The toolkit has no cuBLAS headers, so libcublas is left out")
  return()
endif()

# Versions 12 and 13 take the same calls, and differ only in the number that handle.c gives.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/handle\\.c$")
add_library(blas_routines OBJECT ${sources})
foreach(major 12 13)
  lockstep_api_library(cublas${major} SONAME libcublas.so.${major} VERSIONED DIRECTORY "${LOCKSTEP_CPU_LIB_DIR}"
    HEADERS cublas_v2.h cublas_api.h cublasXt.h cublas.h ERRORS "CUBLAS_STATUS_[A-Z_]+" WATCHED SOURCES handle.c)
  target_compile_definitions(cublas${major} PRIVATE BLAS_MAJOR=${major})
  target_link_libraries(cublas${major} PRIVATE blas_routines lockstep_device openblas)
endforeach()
target_compile_options(blas_routines PRIVATE "SHELL:-include \"${CMAKE_CURRENT_BINARY_DIR}/cublas13_renames.h\"")
file(MAKE_DIRECTORY "${LOCKSTEP_CPU_LIB_DIR}")
file(CREATE_LINK libcublas.so.13 "${LOCKSTEP_CPU_LIB_DIR}/libcublas.so" SYMBOLIC)
set_source_files_properties(convert.c routines.c PROPERTIES COMPILE_OPTIONS -O3) # their loops must be vectorised
