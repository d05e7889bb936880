# Programs built by CUDA 12's nvcc, run on libcudart.so.12. older_forms.expected was recorded on an H100 with
# NVIDIA's runtime 12.9. That toolkit is a second large download, so these tests run only when it is named:
#
#   micromamba create -p DIR -c conda-forge cuda-nvcc-impl cuda-version=12.9
#   make test CMAKE_FLAGS=-DLOCKSTEP_NVCC12=DIR/bin/nvcc
set(LOCKSTEP_NVCC12 "" CACHE FILEPATH "CUDA 12's nvcc, for the tests of libcudart.so.12")
if(NOT LOCKSTEP_NVCC12)
  return()
endif()

function(cuda12_test stem)
  cmake_path(GET stem FILENAME name)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/${stem}")
  add_custom_command(OUTPUT ${name}
    COMMAND "${LOCKSTEP_NVCC12}" -arch=sm_90 -cudart shared "${source}.cu" ${ARGN} -o ${name} DEPENDS "${source}.cu" VERBATIM)
  add_custom_target(cuda12_${name} ALL DEPENDS ${name})
  add_test(NAME cuda12/${name} COMMAND sh -c [["$0" run --on "${LOCKSTEP_ON:-cpu}" "$1" | diff -u "$2" -]]
    $<TARGET_FILE:lockstep> "${CMAKE_CURRENT_BINARY_DIR}/${name}" "${source}.expected")
  set_tests_properties(cuda12/${name} PROPERTIES ENVIRONMENT "LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")
endfunction()

cuda12_test(older_forms -Wno-deprecated-declarations --default-stream per-thread)
foreach(name faults memory streams)
  cuda12_test(../conformance/host/${name})
endforeach()
