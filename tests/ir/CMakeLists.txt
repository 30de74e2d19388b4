safetile_test(ir)
