# Built as it was for Nsight Compute, so that the kernels have the same registers.
file(GLOB sources CONFIGURE_DEPENDS *.cu kept_back/*.cu)
file(GLOB shared_kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/bench/kernels/*")
add_custom_command(OUTPUT corpus DEPENDS ${sources} ${shared_kernels} case.h
  COMMAND lockstep cc -O2 -arch=sm_90 -lineinfo ${sources} -o corpus)
add_custom_target(profile_corpus DEPENDS corpus)
add_dependencies(profile_corpus product)
