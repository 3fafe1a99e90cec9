# Runs Python with the built package on its path.
function(upsweep_add_python_test name)
  add_test(NAME ${name} COMMAND ${python} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT UPSWEEP_WEBGPU=$<BOOL:${UPSWEEP_WEBGPU}>
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python)
endfunction()

get_directory_property(python DIRECTORY ${PROJECT_SOURCE_DIR}/bindings/python
  DEFINITION Python_EXECUTABLE)

upsweep_add_python_test(python -m pytest -q tests/python)
upsweep_add_python_test(python_cuda_emulated -m pytest -q tests/cuda/python/test_tensors.py)
set_property(TEST python_cuda_emulated APPEND PROPERTY ENVIRONMENT ${UPSWEEP_EMULATED})
upsweep_add_python_test(python_cuda -m pytest -q tests/cuda/python)
set_tests_properties(python_cuda PROPERTIES SKIP_RETURN_CODE 77)
upsweep_add_python_test(example_python examples/python/top_p.py)
set_tests_properties(example_python PROPERTIES
  PASS_REGULAR_EXPRESSION "kept: 0.5 0 0 0.25\ntotal: 0.75\n$")
if(UPSWEEP_ONNXRUNTIME)
  upsweep_add_python_test(onnxruntime -m pytest -q tests/onnxruntime)
  upsweep_add_python_test(example_onnxruntime examples/onnxruntime/moving_average.py)
  set_tests_properties(example_onnxruntime PROPERTIES
    PASS_REGULAR_EXPRESSION "UpsweepExecutionProvider.*\naverages: 4 6 7 7.5\n$")
endif()
