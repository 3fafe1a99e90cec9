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
upsweep_add_python_test(torch -m pytest -q tests/torch)
upsweep_add_python_test(python_cuda_emulated -m pytest -q tests/cuda/python/test_tensors.py)
set_property(TEST python_cuda_emulated APPEND PROPERTY ENVIRONMENT ${UPSWEEP_EMULATED})
upsweep_add_python_test(python_cuda -m pytest -q tests/cuda/python)
set_tests_properties(python_cuda PROPERTIES SKIP_RETURN_CODE 77)
upsweep_add_python_test(example_python examples/python/top_p.py)
set_tests_properties(example_python PROPERTIES
  PASS_REGULAR_EXPRESSION "kept: 0.5 0 0 0.25\ntotal: 0.75\n$")
upsweep_add_python_test(example_dask examples/python/dask_sums.py)
set_tests_properties(example_dask PROPERTIES PASS_REGULAR_EXPRESSION
  "14 chunks: same sum: True, same cumsum: True\n4 chunks: same sum: True, same cumsum: True\n")
function(upsweep_add_torch_example name ending)
  upsweep_add_python_test(example_${name} examples/torch/${name}.py --small)
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${ending}\n$")
endfunction()
upsweep_add_torch_example(graph_sage "taken: index_add scatter_add\nequal weights: True")
upsweep_add_torch_example(min_gru "Upsweep's gradient is off by [0-9]e-0[7-9]\nrepeats: True")
upsweep_add_torch_example(expert_combine "Upsweep rounds once: 100%")
if(UPSWEEP_ONNXRUNTIME)
  upsweep_add_python_test(onnxruntime -m pytest -q tests/onnxruntime)
  upsweep_add_python_test(example_onnxruntime examples/onnxruntime/moving_average.py)
  set_tests_properties(example_onnxruntime PROPERTIES
    PASS_REGULAR_EXPRESSION "UpsweepExecutionProvider.*\naverages: 4 6 7 7.5\n$")
endif()
