lockstep_layer(ir lockstep_base)

# Its tests write their kernels in PTX.
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_ir lockstep_ptx lockstep_ir)
