# Built as it was for Nsight Compute, so that the kernels have the same registers.
file(GLOB sources CONFIGURE_DEPENDS *.cu kept_back/*.cu)
file(GLOB shared_kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/bench/kernels/*")
add_custom_command(OUTPUT corpus DEPENDS ${sources} ${shared_kernels} case.h
  COMMAND lockstep cc -O2 -arch=sm_90 -lineinfo ${sources} -o corpus VERBATIM)
add_custom_target(profile_corpus ALL DEPENDS corpus)
add_dependencies(profile_corpus product)

foreach(gpu h100 h200)
  add_test(NAME profile/accuracy/${gpu} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/../accuracy.py"
    --gpu ${gpu} --program "${CMAKE_CURRENT_BINARY_DIR}/corpus")
endforeach()
add_test(NAME profile/guide COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/../test_guide.py")
set_tests_properties(profile/accuracy/h100 profile/accuracy/h200 profile/guide PROPERTIES LABELS profile TIMEOUT 600
  ENVIRONMENT "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep;LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")
