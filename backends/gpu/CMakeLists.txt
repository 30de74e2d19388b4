safetile_component(gpu)

# The tests spend most of their time in the simulator, so it is optimised in every kind of build.
file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.cpp)
set_source_files_properties(${simulator_sources} PROPERTIES COMPILE_OPTIONS -O2)
