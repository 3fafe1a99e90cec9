target_sources(upsweep PRIVATE backend.cpp reduce.cpp reference.cpp scan.cpp scatter.cpp)
