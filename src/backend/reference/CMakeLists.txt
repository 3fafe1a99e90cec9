target_sources(upsweep PRIVATE backend.cpp reduce.cpp scan.cpp scatter.cpp)
