// Each thread of a block is a fiber, which runs until it meets a barrier. A warp runs as far ahead
// of the others as the barriers allow, and odd blocks run their threads in reverse, so that a
// missing barrier changes the result.

#include "grid.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "memory.hpp"

namespace emulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr std::size_t stack_bytes = 128 << 10;

enum class State : std::uint8_t { ready, at_warp_barrier, at_block_barrier, done };

struct Copy {
  void* to;
  const void* from;
  int bytes;
};

struct Fiber {
  std::jmp_buf resume;
  State state = State::done;
  unsigned brought = 0;
  int polls = 0;
  std::vector<Copy> copies;
};

struct Machine {
  Runtime runtime{};
  const Entry* entry = nullptr;
  const void* parameters = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers;
  Fiber* running = nullptr;
  std::jmp_buf scheduler;
  std::array<unsigned, warp_size> exchanged{};
  bool any_vote = false;
};

Machine& machine = *new Machine;  // Work may still be waited for while the process exits.

[[noreturn]] void fault(const char* what) {
  std::fprintf(stderr, "emulated kernel: %s, in thread %u of block %u\n", what,
               machine.runtime.thread.x, machine.runtime.block.x);
  std::abort();
}

// Switching with swapcontext would take a system call each time.
// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
void pause(State state, unsigned brought) {
  Fiber& fiber = *machine.running;
  fiber.state = state;
  fiber.brought = brought;
  if (_setjmp(fiber.resume) == 0) _longjmp(machine.scheduler, 1);
}

void resume(unsigned thread) {
  machine.running = machine.fibers[thread].get();
  machine.runtime.thread.x = thread;
  if (_setjmp(machine.scheduler) == 0) _longjmp(machine.running->resume, 1);
}

void add_fiber() {
  machine.running = machine.fibers.emplace_back(std::make_unique<Fiber>()).get();
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {map_between_guards(stack_bytes), 0, stack_bytes};
  void (*const body)() = [] {
    for (;;) {
      pause(State::done, 0);
      machine.running->polls = 0;
      machine.entry->run_thread(&machine.runtime, machine.parameters);
    }
  };
  makecontext(&context, body, 0);
  if (_setjmp(machine.scheduler) == 0) setcontext(&context);
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

void run_warp(unsigned first, unsigned lanes, bool backwards) {
  const auto fiber = [&](unsigned lane) -> Fiber& { return *machine.fibers[first + lane]; };
  for (;;) {
    for (unsigned i = 0; i < lanes; ++i) {
      const unsigned lane = backwards ? lanes - 1 - i : i;
      if (fiber(lane).state == State::ready) resume(first + lane);
    }
    bool exchanges = false;
    bool waits_for_block = false;
    machine.exchanged.fill(0xcdcdcdcd);
    for (unsigned lane = 0; lane < lanes; ++lane) {
      waits_for_block = waits_for_block || fiber(lane).state == State::at_block_barrier;
      if (fiber(lane).state != State::at_warp_barrier) continue;
      exchanges = true;
      machine.exchanged[lane] = fiber(lane).brought;
      fiber(lane).state = State::ready;
    }
    if (!exchanges) return;
    if (waits_for_block) fault("a warp's lanes wait at different barriers");
  }
}

void run_block(unsigned threads, bool backwards) {
  for (unsigned thread = 0; thread < threads; ++thread)
    machine.fibers[thread]->state = State::ready;
  const unsigned warps = (threads + warp_size - 1) / warp_size;
  for (bool more = true; more;) {
    for (unsigned i = 0; i < warps; ++i) {
      const unsigned first = (backwards ? warps - 1 - i : i) * warp_size;
      run_warp(first, std::min(warp_size, threads - first), backwards);
    }
    more = machine.any_vote = false;
    for (unsigned thread = 0; thread < threads; ++thread) {
      Fiber& fiber = *machine.fibers[thread];
      if (fiber.state != State::at_block_barrier) continue;
      more = true;
      machine.any_vote = machine.any_vote || fiber.brought != 0;
      fiber.state = State::ready;
    }
  }
}

bool synchronize_block(bool vote) {
  pause(State::at_block_barrier, vote);
  return machine.any_vote;
}

const unsigned* exchange(unsigned value) {
  pause(State::at_warp_barrier, value);
  return machine.exchanged.data();
}

void start_copy(void* to, const void* from, int bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes !=
      0) {
    fault("a copy is misaligned");
  }
  machine.running->copies.push_back({to, from, bytes});
}

void finish_copies() {
  for (const Copy& copy : machine.running->copies) std::memcpy(copy.to, copy.from, copy.bytes);
  machine.running->copies.clear();
}

void count_poll() {
  if (++machine.running->polls > 100'000) fault("it waits for what no earlier block published");
}

}  // namespace

void run_grid(const Entry& entry, unsigned blocks, unsigned threads, std::size_t shared_bytes,
              const void* parameters) {
  while (machine.fibers.size() < threads) add_fiber();
  auto* shared = static_cast<unsigned char*>(map_between_guards(shared_bytes));
  machine.entry = &entry;
  machine.parameters = parameters;
  machine.runtime = {{},       {},         {threads},     {blocks},  shared, synchronize_block,
                     exchange, start_copy, finish_copies, count_poll};
  for (unsigned block = 0; block < blocks; ++block) {
    std::memset(shared, 0xcd, shared_bytes);
    machine.runtime.block.x = block;
    run_block(threads, block % 2 == 1);
  }
  unmap(shared, shared_bytes);
}

}  // namespace emulator
