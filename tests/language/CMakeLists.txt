safetile_test(language)
