lockstep_layer(tool lockstep_base)
