safetile_component(runtime)
