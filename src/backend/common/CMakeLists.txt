target_sources(upsweep PRIVATE host_backend.cpp segments.cpp solve.cpp)
