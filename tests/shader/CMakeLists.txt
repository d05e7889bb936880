# Each test_<topic>.py runs `lockstep dispatch` as a user would, and is the test shader/<topic>.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "shader/\\1" name "${suite}")
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${suite}")
  set_tests_properties(${name} PROPERTIES LABELS shader TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
