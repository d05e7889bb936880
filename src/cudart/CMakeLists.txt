# Both versions are built from the same source and the toolkit's own headers; cuda12.h holds what differs.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(major 12 13)
  lockstep_api_library(cudart${major} SONAME libcudart.so.${major} VERSIONED DIRECTORY "${LOCKSTEP_LIB_DIR}"
    HEADERS cuda_runtime_api.h driver_types.h cuda_gl_interop.h cuda_egl_interop.h cuda_vdpau_interop.h
    ERRORS "cudaSuccess|cudaError[A-Za-z0-9]+" SOURCES ${sources})
  target_compile_definitions(cudart${major} PRIVATE RUNTIME_MAJOR=${major})
  target_link_libraries(cudart${major} PRIVATE lockstep_device)
endforeach()
file(MAKE_DIRECTORY "${LOCKSTEP_LIB_DIR}")
file(CREATE_LINK libcudart.so.13 "${LOCKSTEP_LIB_DIR}/libcudart.so" SYMBOLIC)
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_cudart cudart13 lockstep_base)
