add_library(upsweep_formats STATIC
  cases.cpp checks.cpp fill.cpp grouped_cases.cpp json.cpp json_text.cpp literal.cpp
  machine.cpp named_cases.cpp npy.cpp number.cpp output_file_${upsweep_system}.cpp print.cpp settings.cpp text.cpp)
if(NOT WIN32)
  target_sources(upsweep_formats PRIVATE interrupts.cpp)
endif()
target_include_directories(upsweep_formats PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(upsweep_formats PUBLIC upsweep_internal Threads::Threads
                                      PRIVATE FastFloat::fast_float nlohmann_json::nlohmann_json)
