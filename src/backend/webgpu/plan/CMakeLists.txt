find_package(inja REQUIRED)

cmake_path(SET shader_root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../shaders)
file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${shader_root}/*.wgsl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedShaders.cmake)
add_custom_command(OUTPUT ${embedded} DEPENDS ${shaders} ${embedder} COMMENT "Embedding shaders"
  COMMAND ${CMAKE_COMMAND} -DROOT=${shader_root} -DOUTPUT=${embedded} -P ${embedder})

add_library(upsweep_plan OBJECT
  builder.cpp describe.cpp moves.cpp pieces.cpp plan.cpp planner.cpp reduce.cpp reduce_lanes.cpp
  render.cpp rules.cpp scan.cpp scan_runs.cpp scan_passes.cpp scan_tiles.cpp
  scatter.cpp scatter_bins.cpp scatter_gates.cpp scatter_indices.cpp scatter_pairs.cpp
  scatter_sites.cpp scatter_slabs.cpp scatter_sort.cpp scatter_table.cpp stage.cpp
  target.cpp ${embedded})
target_include_directories(upsweep_plan PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(upsweep_plan PRIVATE fmt::fmt pantor::inja)
# Plans are cached, so build time matters more here than speed.
target_compile_options(upsweep_plan PRIVATE -O1)
target_sources(upsweep PRIVATE $<TARGET_OBJECTS:upsweep_plan>)
