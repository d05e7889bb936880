# docs/supported.md is generated. The target `supported` rewrites it, and the test checks that it is current.
set(command Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/page.py" "${LOCKSTEP_LIB_DIR}")
add_custom_target(supported COMMAND ${command} --write DEPENDS product VERBATIM)
add_test(NAME docs/supported COMMAND ${command})
set_tests_properties(docs/supported PROPERTIES SKIP_RETURN_CODE 77)
