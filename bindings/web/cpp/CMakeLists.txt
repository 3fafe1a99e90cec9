# The WebAssembly modules. Configure with emcmake, and give the folder that holds the headers of
# fmt, inja, nlohmann_json and fast_float as UPSWEEP_HEADERS.
cmake_minimum_required(VERSION 3.25)
project(upsweep_web LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXECUTABLE_SUFFIX .wasm)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(src ${root}src)
set(formats ${root}tools/formats)

include_directories(${root}include ${src} ${root}tools)
# Emscripten's own headers come first. The reference promises the bits of an unfused loop.
add_compile_options(-idirafter${UPSWEEP_HEADERS} -Oz -ffp-contract=off -fwasm-exceptions
                    -sSUPPORT_LONGJMP=0 -ffile-prefix-map=${root}= -Wall -Wextra -Wshadow -Werror)
add_compile_options(-flto) # It takes 4% off the npm package.
add_compile_definitions(NDEBUG FMT_USE_LOCALE=0)

# Bare modules with no JavaScript glue: src/wasm.ts loads them. Linking above -O1 needs a newer
# binaryen than Emscripten's package allows. ASSERTIONS picks the C library that the package has
# already built.
add_link_options(--no-entry -O1 -Wl,--strip-all,--compress-relocations -fwasm-exceptions
                 -sSUPPORT_LONGJMP=0 -sASSERTIONS -sSTACK_OVERFLOW_CHECK=0 -sSTACK_SIZE=1MB
                 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sAUTO_NATIVE_LIBRARIES=0)

file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${src}/backend/webgpu/shaders/*.wgsl)
set(embedded ${PROJECT_BINARY_DIR}/sources.cpp)
set(embedder ${root}cmake/EmbedShaders.cmake)
add_custom_command(OUTPUT ${embedded} DEPENDS ${shaders} ${embedder} COMMENT "Embedding shaders"
  COMMAND ${CMAKE_COMMAND} -DROOT=${src}/backend/webgpu/shaders -DOUTPUT=${embedded}
          -DWITHOUT_COMMENTS=ON -P ${embedder})

file(GLOB lowering CONFIGURE_DEPENDS ${src}/core/*.cpp ${src}/ops/*.cpp)
list(REMOVE_ITEM lowering ${src}/core/host_memory.cpp)
file(GLOB_RECURSE planning CONFIGURE_DEPENDS ${src}/backend/webgpu/plan/*.cpp)
file(GLOB reference CONFIGURE_DEPENDS ${src}/backend/reference/*.cpp ${src}/verify/*.cpp)
list(REMOVE_ITEM reference ${src}/backend/reference/backend.cpp)
list(APPEND reference ${src}/backend/common/segments.cpp)
set(names number.cpp settings.cpp text.cpp)
set(readers cases.cpp checks.cpp fill.cpp grouped_cases.cpp json.cpp json_text.cpp named_cases.cpp)
list(TRANSFORM names PREPEND ${formats}/)
list(TRANSFORM readers PREPEND ${formats}/)

add_library(common OBJECT exchange.cpp ${root}cmake/fmt.cpp platform.cpp ${lowering} ${names})
target_precompile_headers(common PRIVATE <algorithm> <filesystem> <functional> <map> <optional>
                          <variant> <vector> <fmt/ranges.h>)

# What the npm package carries.
add_executable(planner planner.cpp call_plan.cpp ${planning} ${embedded})
# What only the page does. It runs the reference on whole workloads, so its loops are optimised.
add_executable(checker checker.cpp ${readers} ${reference})
set_source_files_properties(${reference} ${formats}/fill.cpp ${src}/core/types.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

include(${root}cmake/Unity.cmake)
# The readers know their JSON tree by name alone, which nlohmann's whole header does not allow.
set_source_files_properties(checker.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(module planner checker)
  upsweep_compile_together(${module})
  target_link_libraries(${module} PRIVATE common)
  target_precompile_headers(${module} REUSE_FROM common)
endforeach()
