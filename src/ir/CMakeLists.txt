lockstep_layer(ir lockstep_base)
