lockstep_layer(base)
