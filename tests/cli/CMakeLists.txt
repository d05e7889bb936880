# Each test_<topic>.py drives the command as a user would, and is the test cli/<topic>.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "cli/\\1" name "${suite}")
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${suite}")
  set_tests_properties(${name} PROPERTIES
    LABELS cli TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep")
endforeach()
