upsweep_add_test(formats formats_test.cpp)
target_link_libraries(formats_test PRIVATE upsweep_fuzz_targets)
target_compile_options(formats_test PRIVATE -O0)
target_compile_definitions(formats_test PRIVATE
  UPSWEEP_CORPUS="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus")
