safetile_test(jit)
