add_executable(upsweep_cli
  bench/bench.cpp bench/clock_warmer.cpp bench/harness.cpp bench/input_pool.cpp bench/report.cpp
  bench/stopwatch.cpp bench/sweep.cpp calls.cpp case_set.cpp console.cpp devices.cpp explain.cpp
  main.cpp run.cpp test.cpp)
set_target_properties(upsweep_cli PROPERTIES OUTPUT_NAME upsweep)
target_link_libraries(upsweep_cli PRIVATE upsweep_formats CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(upsweep_cli PRIVATE UPSWEEP_WEBGPU=$<IF:$<BOOL:${UPSWEEP_WEBGPU}>,true,false>)

# The command's time is spent in the library, so optimising it further would only slow the build.
target_compile_options(upsweep_cli PRIVATE -O1)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
