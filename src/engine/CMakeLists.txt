lockstep_layer(engine lockstep_ptx xxhash m)
