target_sources(upsweep PRIVATE absent.cpp)
