target_sources(upsweep PRIVATE reduce.cpp scan.cpp scatter.cpp)
