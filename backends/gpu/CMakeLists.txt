safetile_component(gpu)
