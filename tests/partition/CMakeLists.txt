safetile_test(partition)
