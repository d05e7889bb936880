add_test(NAME docs/layers COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/layers.py")
