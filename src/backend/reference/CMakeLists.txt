target_sources(upsweep PRIVATE
  backend.cpp copy.cpp reduce.cpp reference.cpp scan.cpp scatter.cpp segment.cpp)
