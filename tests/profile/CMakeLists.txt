add_subdirectory(corpus)

set(families_flags -O1)
set(habits_flags -rdc=true -lcublas)
foreach(name counted families habits timeline)
  add_custom_command(OUTPUT ${name} DEPENDS programs/${name}.cu
    COMMAND lockstep cc -arch=sm_90 "${CMAKE_CURRENT_SOURCE_DIR}/programs/${name}.cu" ${${name}_flags} -o ${name}
    VERBATIM)
endforeach()
add_custom_target(profile_programs ALL DEPENDS counted families habits timeline)
add_dependencies(profile_programs product)

foreach(topic counters reports timeline page estimate)
  add_test(NAME profile/${topic} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(profile/${topic} PROPERTIES LABELS profile TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
    "LOCKSTEP=${LOCKSTEP_BIN_DIR}/lockstep;LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache;PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
