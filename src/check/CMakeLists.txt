lockstep_layer(check lockstep_engine jansson)
