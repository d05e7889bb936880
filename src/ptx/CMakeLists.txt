lockstep_layer(ptx lockstep_ir zstd lz4 xxhash m)
