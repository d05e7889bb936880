add_test(NAME docs/layers COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/layers.py")
add_test(NAME layers/exports COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/exports.py" "${LOCKSTEP_LIB_DIR}")
