safetile_component(ir)
# The reference must round each operation by itself.
target_compile_options(safetile_ir PRIVATE -ffp-contract=off)
