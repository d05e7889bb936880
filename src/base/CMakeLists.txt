lockstep_layer(base xxhash)
set_property(SOURCE toolkit.c PROPERTY COMPILE_DEFINITIONS LOCKSTEP_CUDA_ROOT="${LOCKSTEP_CUDA_ROOT}")
