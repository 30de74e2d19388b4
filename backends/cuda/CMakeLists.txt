safetile_component(cuda)
