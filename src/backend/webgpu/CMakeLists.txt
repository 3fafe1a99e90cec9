add_subdirectory(plan)
add_subdirectory(runtime)
