lockstep_layer(report lockstep_base jansson)
