# The programs hold planted bugs and correct code, a case for each argument.
set(programs "")
file(GLOB sources CONFIGURE_DEPENDS programs/*.cu)
set(calls_flags -rdc=true -lcuda -lcublas)
if(NOT TARGET cublas13)
  list(FILTER sources EXCLUDE REGEX "/calls\\.cu$")
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name} DEPENDS "${source}" programs/cases.h
    COMMAND lockstep cc -arch=sm_90 "${source}" -o ${name} ${${name}_flags} VERBATIM)
  list(APPEND programs ${name})
endforeach()
add_custom_target(check_programs ALL DEPENDS ${programs})
add_dependencies(check_programs product)

foreach(topic cases front_ends reports)
  add_test(NAME check/${topic} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(check/${topic} PROPERTIES LABELS check TIMEOUT 600 ENVIRONMENT
    "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep;LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache;PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
