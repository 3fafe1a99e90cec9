add_library(upsweep_onnxruntime MODULE
  claims.cpp factory.cpp graph.cpp invocation.cpp layout.cpp nodes.cpp options.cpp provider.cpp
  registry.cpp report.cpp scan_body.cpp scan_node.cpp)
upsweep_link_binding(upsweep_onnxruntime)
target_link_libraries(upsweep_onnxruntime PRIVATE OnnxRuntimeHeaders::Headers nlohmann_json::nlohmann_json
  Threads::Threads)
# The runtime hands over its functions when it loads the plugin, so nothing links to it.
target_compile_definitions(upsweep_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
upsweep_refuse_undefined_symbols(upsweep_onnxruntime)
set_source_files_properties(factory.cpp PROPERTIES COMPILE_DEFINITIONS UPSWEEP_EXPORTING)
set_target_properties(upsweep_onnxruntime PROPERTIES PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
