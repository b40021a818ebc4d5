#include "client/pc_sampling/loops.h"

#include <gtest/gtest.h>

#include <string>

namespace rocprofd::analysis {
namespace {

constexpr Successors kPlain;
constexpr Successors kEnd{.falls_through = false};
Successors Branch(size_t target) { return {.target = target}; }
Successors Jump(size_t target) { return {.falls_through = false, .target = target}; }

// A digit for each instruction's innermost loop, then each loop as HEADER or HEADER<PARENT.
std::string Drawn(const std::vector<Successors>& instructions) {
  const LoopNest nest = FindLoops(instructions);
  std::string text;
  for (const std::optional<size_t> loop : nest.innermost)
    text += loop ? std::to_string(*loop) : ".";
  for (const LoopNest::Loop& loop : nest.loops) {
    text += " " + std::to_string(loop.header);
    if (loop.parent) text += "<" + std::to_string(*loop.parent);
  }
  return text;
}

TEST(Loops, NestAndFollowOneAnother) {
  EXPECT_EQ(Drawn({}), "");
  EXPECT_EQ(Drawn({kPlain, kPlain, kPlain, Branch(2), Branch(1), Branch(5), kEnd}),
            ".01102. 1 2<0 5");
}

TEST(Loops, AJumpBackFromARareBlockIsNone) {
  EXPECT_EQ(Drawn({Branch(3), kPlain, kEnd, kPlain, Jump(1)}), ".....");
}

TEST(Loops, ARareBlockAtTheEndBelongsToItsLoop) {
  EXPECT_EQ(Drawn({kPlain, Branch(4), Branch(1), kEnd, kPlain, Jump(2)}), ".00.00 1");
}

TEST(Loops, ARotatedLoopHasItsHeaderWhereItIsEntered) {
  EXPECT_EQ(Drawn({Jump(2), kPlain, kPlain, Branch(1), kEnd}), ".000. 2");
}

TEST(Loops, AnOuterLoopIsNumberedFirstEvenIfItsInnerOneComesFirst) {
  EXPECT_EQ(Drawn({Jump(2), Branch(1), kPlain, Branch(1), kEnd}), ".100. 2 1<0");
}

TEST(Loops, TwoWaysRoundAreOneLoop) {
  EXPECT_EQ(Drawn({kPlain, Branch(0), Branch(0), kEnd}), "000. 0");
}

TEST(Loops, OneWithTwoEntriesIsStillFound) {
  EXPECT_EQ(Drawn({Branch(2), kPlain, kPlain, Branch(1), kEnd}), ".000. 1");
}

TEST(Loops, CodeThatOnlyAComputedJumpReachesHasThemToo) {
  EXPECT_EQ(Drawn({kEnd, kPlain, Branch(1), kPlain}), ".00. 1");
}

TEST(Loops, ALongKernelDoesNotOverflowTheStack) {
  std::vector<Successors> instructions(200'000);
  instructions.back() = Branch(0);
  EXPECT_EQ(Drawn(instructions), std::string(instructions.size(), '0') + " 0");
}

}  // namespace
}  // namespace rocprofd::analysis
