lockstep_layer(check lockstep_engine jansson lz4)
