file(GLOB sources CONFIGURE_DEPENDS *.c generator/*.c)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE cuda)
add_dependencies(fuzz product)

function(fuzz_test name)
  add_test(NAME fuzz/${name} COMMAND fuzz check ${ARGN} --record "${CMAKE_CURRENT_SOURCE_DIR}/h100.txt")
  set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 300)
endfunction()

fuzz_test(every_setting 0 10)
fuzz_test(default_setting 20 40 --settings 1)
fuzz_test(second_series 1000000 20 --settings 1)

# Seeds that have shown a fault.
fuzz_test(divergent_loop_after_barrier 470 1 --settings 1)
fuzz_test(outlined_loop_reads_shared 600 1 --settings 1)
fuzz_test(masked_load_with_no_lane 2039 1 --settings 1)
fuzz_test(uniform_phi_after_loop_exits 7841 1 --settings 1)
