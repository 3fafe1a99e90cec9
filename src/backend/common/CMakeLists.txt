target_sources(upsweep PRIVATE host_backend.cpp solve.cpp)
