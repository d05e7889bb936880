lockstep_layer(base xxhash)
