set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
set(published ${PROJECT_SOURCE_DIR}/../shared/fixtures)

# Runs `upsweep test` on each back end, and on WebGPU also at its plainest.
function(upsweep_add_cases name)
  add_test(NAME ${name}_cpu COMMAND upsweep_cli test ${ARGN} --backend cpu)
  if(UPSWEEP_WEBGPU)
    add_test(NAME ${name}_webgpu COMMAND upsweep_cli test ${ARGN} --backend webgpu)
    add_test(NAME ${name}_webgpu_plain
             COMMAND upsweep_cli test ${ARGN} --backend webgpu --features none --limits default)
  endif()
endfunction()

add_test(NAME cases_reference COMMAND upsweep_cli test ${cases}/any_order --backend reference)
upsweep_add_cases(cases ${cases})
upsweep_add_cases(cases_serial ${cases}/any_order --order serial)

# A sanitized build reads every published file, and runs some small cases of each format.
if(UPSWEEP_SANITIZE)
  set(share --filter ort_ --filter empty --filter 1-D)
endif()
if(IS_DIRECTORY ${published}/core)
  upsweep_add_cases(published ${published}/core ${share})
endif()
if(IS_DIRECTORY ${published}/family)
  upsweep_add_cases(published_family ${published}/family)
endif()
if(IS_DIRECTORY ${published}/newer)
  upsweep_add_cases(published_newer ${published}/newer ${share})
endif()

find_program(PYTEST pytest)
if(PYTEST)
  add_test(NAME command COMMAND ${PYTEST} -q WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # It starts early, so that it is not left running alone at the end.
  set_tests_properties(command PROPERTIES COST 500
    ENVIRONMENT UPSWEEP_WEBGPU=$<BOOL:${UPSWEEP_WEBGPU}>
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:$<TARGET_FILE_DIR:upsweep_cli>)
else()
  message(WARNING "pytest was not found, so the command's own tests will not run")
endif()
