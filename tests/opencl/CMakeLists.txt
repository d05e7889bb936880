# Each test_<topic>.py is the test opencl/<topic>. The API's own rules are in tests/unit/opencl.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "opencl/\\1" name "${suite}")
  add_test(NAME ${name} COMMAND lockstep run --on cpu "${Python3_EXECUTABLE}" -B "${suite}")
  set_tests_properties(${name} PROPERTIES LABELS opencl TIMEOUT 600 ENVIRONMENT
    "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep;CLANG=${LOCKSTEP_CLANG};LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")
endforeach()
