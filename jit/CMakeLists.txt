safetile_component(jit)
