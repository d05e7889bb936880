lockstep_layer(engine lockstep_ptx xxhash m)

# Texture fetches are compiled for each vector level. They round as hardware does, so nothing may be fused.
# Sanitizers take minutes to instrument their vectors and those of matrices, and know nothing of device memory.
# GCC 12 crashes on them unless it optimises.
set_source_files_properties(texture/fetch.c PROPERTIES COMPILE_OPTIONS
  "-ffp-contract=off;-fno-trapping-math;-fwrapv;-ftree-vectorize;-fno-sanitize=all;$<$<C_COMPILER_ID:GNU>:-O2>")
set_source_files_properties(builtin_matrix.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  foreach(level 3 4)
    add_library(lockstep_fetch_v${level} OBJECT texture/fetch.c)
    target_compile_options(lockstep_fetch_v${level} PRIVATE -march=x86-64-v${level})
    target_sources(lockstep_engine PRIVATE $<TARGET_OBJECTS:lockstep_fetch_v${level}>)
  endforeach()
endif()
