if(NOT UPSWEEP_WEBGPU)
  target_sources(upsweep PRIVATE absent.cpp)
  return()
endif()

find_package(Threads REQUIRED)
find_package(WgpuNative REQUIRED)
target_sources(upsweep PRIVATE
  adapters.cpp borrowed.cpp buffer_pool.cpp context.cpp gpu.cpp import_hook.cpp index_checks.cpp
  loss_shield.cpp pipelines.cpp program.cpp timer.cpp transfers.cpp)
target_link_libraries(upsweep PRIVATE WgpuNative::WgpuNative Threads::Threads ${CMAKE_DL_LIBS})
