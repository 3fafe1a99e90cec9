// How the back end behaves inside someone's process: threads, forks, float modes and memory.

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <thread>

#include "backend/cpu/pool.hpp"
#include "core/arithmetic.hpp"
#include "core/platform/cgroups.hpp"
#include "cpu/devices.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

Trial threaded_scan() {
  Random random(1);
  return fold_trial(random, Id::cumsum, DType::float32, {600000}, {});
}

TEST(Process, ServesManyCallingThreads) {
  const Device cpu = Device::cpu({.threads = 3});
  const Trial trial = threaded_scan();
  const auto expected = outputs_of(cpu, trial);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&] {
      for (int run = 0; run < 5; ++run) EXPECT_TRUE(outputs_of(cpu, trial) == expected);
    });
  }
}

// ThreadSanitizer does not follow threads that start after a fork, and has threads of its own.
#if defined(__linux__) && !defined(__SANITIZE_THREAD__)
/// The state of each other thread: R if it runs or could, S if it sleeps.
std::string other_threads() {
  const auto own = std::filesystem::read_symlink("/proc/thread-self").filename();
  std::string states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    if (task.path().filename() == own) continue;
    if (std::getline(std::ifstream(task.path() / "stat"), line))
      states += line[line.rfind(')') + 2];
  }
  return states;
}

TEST(Process, StartsThreadsOnlyForLargeCalls) {
  const std::size_t before = other_threads().size();
  const Device cpu = Device::cpu({.threads = 5});
  Random random(1);
  EXPECT_TRUE(holds(cpu, fold_trial(random, Id::cumsum, DType::float32, {16}, {})));
  EXPECT_LE(other_threads().size(), before);
  EXPECT_TRUE(holds(cpu, threaded_scan()));
  EXPECT_GT(other_threads().size(), before);
}

TEST(Process, IdleWorkersSleep) {
  const Device cpu = Device::cpu({.threads = 5});
  EXPECT_TRUE(holds(cpu, threaded_scan()));
  const auto all_sleep = [] { return other_threads().find_first_not_of('S') == std::string::npos; };
  for (int tries = 0; tries < 3000 && !all_sleep(); ++tries) usleep(10000);
  EXPECT_GE(other_threads().size(), 4);
  EXPECT_TRUE(all_sleep());
}

TEST(Process, RunsOnTheCallersExecutorAndStartsNoThread) {
  Trial trial = threaded_scan();
  const auto expected = outputs_of(Device::cpu({.threads = 1}), trial);
  const std::size_t before = other_threads().size();
  int loans = 0;
  const backend::Executor executor = [&](int most, const std::function<void()>& work) {
    ++loans;
    for (int i = 0; i < most; ++i) work();
  };
  const backend::CallContext context{.executor = &executor};
  trial.context = &context;
  const Device cpu = Device::cpu({.threads = 4});
  EXPECT_TRUE(outputs_of(cpu, trial) == expected);
  EXPECT_GT(loans, 0);
  EXPECT_LE(other_threads().size(), before);
}

TEST(Process, TheThreadCountFollowsTheAffinity) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  const int cores = CPU_COUNT(&all);
  EXPECT_EQ(cpu::Pool(0).threads(),
            std::min(cores, platform::Cgroups().core_quota().value_or(cores)));
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(cpu::Pool(0).threads(), 1);
  EXPECT_EQ(cpu::Pool(7).threads(), 7);
  ASSERT_EQ(sched_setaffinity(0, sizeof all, &all), 0);
}

TEST(Process, ComputesInAForkedChild) {
  const Device cpu = Device::cpu({.threads = 3});
  const Trial trial = threaded_scan();
  const auto expected = outputs_of(cpu, trial);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(outputs_of(cpu, trial) == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

TEST(Process, KeepsToItsOwnRoundingAndGivesTheCallersBack) {
  const Trial trial = threaded_scan();
  const auto expected = outputs_of(Device::cpu({.threads = 1}), trial);
  std::fesetround(FE_UPWARD);
  const auto got = outputs_of(Device::cpu({.threads = 2}), trial);
  const volatile float tiny = 1e-20F;
  const volatile float rounded = 1 + tiny;
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(got == expected);
  EXPECT_GT(rounded, 1);
}

#if defined(__GLIBC__)
TEST(Process, SetsOffNoneOfTheCallersTraps) {
  std::vector<float> there_and_back(9600, 0x1p100F);
  std::fill(there_and_back.begin() + 4800, there_and_back.end(), 0x1p-100F);
  // A call raises the caller's earlier flags again, which must not trap either.
  std::feclearexcept(FE_ALL_EXCEPT);
  volatile float overflowed = 0x1p100F;
  overflowed = overflowed * overflowed;
  feenableexcept(FE_OVERFLOW | FE_INVALID);
  const Tensor product = reduce_prod(TensorView(there_and_back));
  fedisableexcept(FE_ALL_EXCEPT);
  EXPECT_NE(std::fetestexcept(FE_OVERFLOW), 0);
  EXPECT_EQ(product.to_vector<float>()[0], 1);
}
#endif

// All but the written row is out of bounds to the process, and lies past 2^32 elements.
TEST(Process, AScatterInPlaceTouchesOnlyItsDestinations) {
  constexpr std::int64_t row = 64 * KiB;
  constexpr std::int64_t rows = 70000;
  constexpr std::int64_t size = rows * row * 2;
  void* memory = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* last_row = static_cast<Float16*>(memory) + (rows - 1) * row;
  ASSERT_EQ(mprotect(last_row, row * 2, PROT_READ | PROT_WRITE), 0);

  const MutableTensorView data(memory, DType::float16, {rows, row});
  const std::vector updates(row, Float16(3));
  const std::vector<std::int64_t> indices(row, -1);
  for (const Reduction reduction : {Reduction::none, Reduction::add}) {
    scatter_nd(data, TensorView(indices.data(), DType::int64, {1, 1}),
               TensorView(updates, {1, row}), data, {.reduction = reduction});
    for (const std::int64_t width : {row, row - 1}) {
      scatter_elements(data, TensorView(indices.data(), DType::int64, {1, width}),
                       TensorView(updates.data(), DType::float16, {1, width}), data,
                       {.reduction = reduction});
    }
  }
  EXPECT_EQ(static_cast<float>(last_row[0]), 12);
  EXPECT_EQ(static_cast<float>(last_row[row - 1]), 9);
  munmap(memory, size);
}

TEST(Process, AReductionOfASliceReadsNoPageBetweenItsRows) {
  constexpr std::int64_t rows = 70;
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t floats = page / 4;
  void* memory = mmap(nullptr, 2 * rows * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* whole = static_cast<float*>(memory);
  for (std::int64_t row = 0; row < rows; ++row) {
    ASSERT_EQ(mprotect(whole + 2 * row * floats, page, PROT_READ | PROT_WRITE), 0);
    std::fill_n(whole + 2 * row * floats, floats, 1.0F);
  }
  for (const std::int64_t width : {3, 17, 100, 1001}) {
    for (const std::int64_t first : {std::int64_t{0}, floats - width}) {
      const TensorView x(whole + first, DType::float32, {rows, width}, {2 * floats, 1});
      EXPECT_EQ(reduce_sum(x, {.axes = {0}}).to_vector<float>(), std::vector<float>(width, rows));
      EXPECT_EQ(reduce_sum(x, {.axes = {1}}).to_vector<float>(), std::vector<float>(rows, width));
      EXPECT_EQ(reduce_sum(x).to_vector<float>()[0], rows * width);
    }
  }
  munmap(memory, 2 * rows * page);
}

TEST(Process, RefusesTuningThatItDoesNotHave) {
  const Device cpu = Device::cpu({.threads = 1});
  EXPECT_THROW(api::tune(cpu, "tiles", "1"), Error);
  EXPECT_THROW(api::tune(cpu, "tile", "1000000"), Error);
  EXPECT_THROW(api::tune(cpu, "tile", "12x"), Error);
  EXPECT_THROW(api::tune(cpu, "isa", "Z80"), Error);
  EXPECT_THROW(api::tune(cpu, "variant", "fastest"), Error);
}

}  // namespace
}  // namespace upsweep::testing
