safetile_test(simulator)
