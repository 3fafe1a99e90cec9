#pragma once

// What a kernel that was compiled for the host gets from the emulator. Like the kernels, it uses no
// standard header, which keeps them quick to compile.

namespace emulator {

struct Coordinate {
  unsigned x;
};

struct Runtime {
  Coordinate thread;
  Coordinate block;
  Coordinate block_size;
  Coordinate grid_size;
  unsigned char* shared_memory;

  /// The block's barrier. Says whether any thread brought true.
  bool (*synchronize_block)(bool vote);
  /// The warp's barrier. Gives what each lane brought.
  const unsigned* (*exchange)(unsigned value);
  /// A copy that happens only at `finish_copies`, so that a missing wait shows.
  void (*start_copy)(void* to, const void* from, int bytes);
  void (*finish_copies)();
  /// Blocks run in order, so a thread that keeps polling waits for what will never come.
  void (*count_poll)();
};

/// What each compiled kernel exports.
struct Entry {
  void (*run_thread)(const Runtime* runtime, const void* parameters);
  unsigned long parameter_bytes;
};

}  // namespace emulator
