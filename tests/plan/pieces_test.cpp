#include "backend/webgpu/plan/common/pieces.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "support/trial.hpp"

namespace upsweep::testing {
namespace {

/// The position in `layout` of each element of the box, in row-major order.
std::vector<std::int64_t> positions(const plan::Box& box, const plan::Layout& layout) {
  std::vector<std::int64_t> all{layout.offset};
  for (std::size_t d = 0; d < box.size(); ++d) {
    std::vector<std::int64_t> deeper;
    for (const std::int64_t at : all) {
      for (std::int64_t i = box[d].begin; i < box[d].end(); ++i) {
        deeper.push_back(at + i * layout.strides[d]);
      }
    }
    all = std::move(deeper);
  }
  return all;
}

bool in_one_chunk(const plan::Box& box, const plan::Layout& layout) {
  const auto [low, high] = std::ranges::minmax(positions(box, layout));
  return low / layout.chunk_elements == high / layout.chunk_elements;
}

/// Follows each sequence through the pieces, as the device would.
void expect_each_step_once_in_order(const plan::Folding& f) {
  const plan::Layout& sequences = f.sequence_layouts[0];
  const plan::Layout steps{plan::dense_strides(f.whole, f.folded), 1};
  const std::int64_t length = positions(f.whole, steps).back() + 1;
  std::map<std::int64_t, std::int64_t> taken;
  std::map<std::int64_t, std::int64_t> carried_sequences;
  for (const plan::Piece& piece : plan::cut(f)) {
    ASSERT_TRUE(in_one_chunk(piece.box, f.layouts[0]));
    ASSERT_TRUE(in_one_chunk(piece.box, sequences));
    ASSERT_LE(plan::volume(piece.box), piece.sequences * f.most_steps);
    std::vector<std::int64_t> sequence_of = positions(piece.box, sequences);
    std::vector<std::int64_t> step_of = positions(piece.box, steps);
    const std::set<std::int64_t> own(sequence_of.begin(), sequence_of.end());
    ASSERT_EQ(std::ssize(own), piece.sequences);
    ASSERT_EQ(*own.rbegin() - *own.begin() + 1, piece.sequences)
        << "its sequences are not consecutive";
    for (const std::int64_t sequence : own) ASSERT_EQ(piece.first, taken[sequence] == 0);
    if (f.reverse) {
      std::ranges::reverse(sequence_of);
      std::ranges::reverse(step_of);
    }
    for (std::size_t i = 0; i < sequence_of.size(); ++i) {
      const std::int64_t next = taken[sequence_of[i]]++;
      ASSERT_EQ(step_of[i], f.reverse ? length - 1 - next : next);
    }
    for (const std::int64_t sequence : own) {
      ASSERT_EQ(piece.last, taken[sequence] == length);
      const std::int64_t carry = piece.carry + sequence - *own.begin();
      if (!piece.first) {
        ASSERT_EQ(carried_sequences[carry], sequence) << "its carry was overwritten";
      }
      if (piece.last) continue;
      ASSERT_LT(carry, f.most_carries);
      carried_sequences[carry] = sequence;
    }
  }
  EXPECT_EQ(std::ssize(taken) * length, plan::volume(f.whole));
  for (const auto& [sequence, count] : taken) ASSERT_EQ(count, length) << "sequence " << sequence;
}

TEST(Pieces, TakeEveryStepOfEverySequenceOnceAndInOrder) {
  for (int seed = 0; seed < 64 * environment_number("UPSWEEP_TRIALS", 3); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    plan::Box whole;
    plan::Axes folded;
    for (std::int64_t rank = between(random, 1, 5); rank > 0; --rank) {
      whole.push_back({0, between(random, 1, 7)});
      folded.push_back(random() % 2 == 0);
    }
    plan::Axes kept = folded;
    kept.flip();
    expect_each_step_once_in_order(
        {.whole = whole,
         .folded = folded,
         .layouts = {{plan::dense_strides(whole), pick(random, {4, 16, 64, 1 << 20})}},
         .sequence_layouts = {{plan::dense_strides(whole, kept), pick(random, {8, 1 << 20})}},
         .most_steps = pick(random, {1, 5, 1 << 20}),
         .most_carries = pick(random, {1, 6, 1 << 20}),
         .reverse = random() % 2 == 0});
  }
}

}  // namespace
}  // namespace upsweep::testing
