target_sources(upsweep PRIVATE engine.cpp)
