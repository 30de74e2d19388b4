if(NOT SAFETILE_BUILD_EXAMPLES)
  return()
endif()

set(SAFETILE_LLM_PYTHON "" CACHE FILEPATH "The Python for the tests of examples/llm; by default one in .deps/")
if(SAFETILE_LLM_PYTHON)
  set(python ${SAFETILE_LLM_PYTHON})
else()
  set(deps ${PROJECT_SOURCE_DIR}/.deps)
  find_program(python NAMES python3 HINTS ${deps}/transformers/bin ${deps}/python/bin NO_CACHE)
endif()

function(llm_test claim)
  set(name "llm: ${claim}")
  if(python)
    add_test(NAME ${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${ARGN})
  else()
    add_test(NAME ${name} COMMAND sh -c "echo 'there is no python3'; exit 77")
  endif()
  set_tests_properties(${name} PROPERTIES LABELS llm SKIP_RETURN_CODE 77
                       ENVIRONMENT "SAFETILE_LLM_LIBRARY=$<TARGET_FILE:safetile_llm>;OPENBLAS_NUM_THREADS=1")
endfunction()

# Tests that share kernels share a process.
llm_test("tiny models match float64, and bad checkpoints and prompts are refused"
         generation_test.Logits generation_test.Steps generation_test.CommandLine refusal_test)
llm_test("SmolLM2 gives the greedy tokens of transformers" transformers_test.RealModel)
llm_test("random models of each family give the greedy tokens of transformers" transformers_test.RandomModels)
foreach(target sm_90a gfx942)
  llm_test("the code for ${target} matches float64" generation_test.GpuCode)
  set_tests_properties("llm: the code for ${target} matches float64" PROPERTIES
                       ENVIRONMENT_MODIFICATION SAFETILE_DEVICE=set:sim:${target})
endforeach()

if(SAFETILE_HAS_CUDA)
  safetile_test(llm)
  target_link_libraries(test_llm PRIVATE llm_model fake_cuda)
endif()
