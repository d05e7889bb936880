# Each fuzz_<name>.c is a libFuzzer target. They exist only in the build that `make sanitize` makes.
if(NOT LOCKSTEP_FUZZ)
  return()
endif()

add_custom_target(parser_fuzzers DEPENDS unit_tests) # their inputs are the seeds
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM target)
  string(REPLACE fuzz_ "" name ${target})
  add_executable(${target} "${source}" exercise.c)
  target_link_libraries(${target} PRIVATE lockstep_ptx lockstep_model lockstep_report)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(parser_fuzzers ${target})
  add_test(NAME parsers/${name}
    COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py" "${PROJECT_BINARY_DIR}" ${name})
  set_tests_properties(parsers/${name} PROPERTIES LABELS parsers TIMEOUT 300)
endforeach()
