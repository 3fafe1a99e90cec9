if(NOT UPSWEEP_WEBGPU)
  target_sources(upsweep PRIVATE absent.cpp)
  return()
endif()

target_sources(upsweep PRIVATE
  adapters.cpp backend.cpp borrowed.cpp buffer_pool.cpp context.cpp device_loss/import_hook.cpp
  device_loss/loss_shield.cpp index_checks.cpp launcher.cpp memory.cpp pipelines.cpp program.cpp
  storage.cpp timer.cpp transfers.cpp)
target_link_libraries(upsweep PRIVATE WgpuNative::WgpuNative)
