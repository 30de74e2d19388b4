safetile_component(fusion)
