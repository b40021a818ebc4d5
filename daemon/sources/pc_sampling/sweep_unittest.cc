#include "daemon/sources/pc_sampling/sweep.h"

#include <gtest/gtest.h>

#include <set>
#include <tuple>

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kValid = 1 << 16;
constexpr uint32_t kMapped = 1U << 31;

WaveLayout Layout(uint32_t gfx_version, uint32_t xccs = 1) {
  return {.gfx_version = gfx_version,
          .xccs = xccs,
          .engines_per_xcc = 2,
          .arrays_per_engine = 1,
          .cus_per_array = 4,
          .waves_per_simd = 8};
}

std::optional<Wave> Parsed(const std::vector<uint32_t>& dump) {
  return ParseWaveDump(dump).value();
}

// Gives its VMIDs in turn, and one table before the sweep and another after.
struct ScriptedSource : WaveSource {
  absl::StatusOr<std::optional<Wave>> ReadSlot(const WaveSlot&) override {
    return Wave{.pc = reads, .vmid = vmids[reads++ % vmids.size()]};
  }
  absl::StatusOr<PasidTable> ReadPasidTable() override { return reads == 0 ? before : after; }

  Sweep Run() {
    std::mt19937 random(std::random_device{}());  // The script ignores the slot.
    return SweepSlots(
               *this, Layout(90010), 10, ~uint64_t{0}, [&] { return is_in_use; }, random)
        .value();
  }

  std::vector<uint32_t> vmids;
  PasidTable before = {0, 0, 0, kMapped | 7, kMapped | 9};
  PasidTable after = before;
  uint64_t reads = 0;
  bool is_in_use = false;
};

TEST(Sweep, WavesAreCountedUnderATableWithoutAValidEntryIfTheGpuIsInUse) {
  ScriptedSource source;
  source.vmids = {3};
  source.before = source.after = {0, 0, 0, 7};
  source.is_in_use = true;
  const Sweep sweep = source.Run();
  EXPECT_FALSE(sweep.found_owners);
  EXPECT_EQ(sweep.unattributed, 10U);
  EXPECT_TRUE(sweep.samples.empty());
}

TEST(Sweep, WavesGoToTheirVmidsOwner) {
  ScriptedSource source;
  source.vmids = {3, 3, 4, 4};
  const Sweep sweep = source.Run();
  ASSERT_EQ(sweep.samples.size(), 10U);
  EXPECT_EQ(sweep.samples[0].pasid, 7U);
  EXPECT_EQ(sweep.samples[1].pasid, 9U);
}

TEST(Sweep, NobodyGetsTheWavesOfAReassignedVmid) {
  ScriptedSource source;
  source.vmids = {3, 3, 4, 4};
  source.after[3] = kMapped | 11;
  const Sweep sweep = source.Run();
  EXPECT_EQ(sweep.unattributed, 5U);
  for (const Sweep::Sample& sample : sweep.samples) EXPECT_EQ(sample.pasid, 9U);
}

TEST(Sweep, NobodyGetsASlotThatChangedHands) {
  ScriptedSource source;
  source.vmids = {3, 4};
  EXPECT_EQ(source.Run().unattributed, 10U);
}

TEST(Sweep, AGpuWithoutProcessesIsLeftAlone) {
  ScriptedSource source;
  source.before = {};
  EXPECT_EQ(source.Run().slots_read, 0U);
}

TEST(WaveLayout, EverySlotOfEveryXccHasOneIndex) {
  const WaveLayout layout = Layout(90402, 8);
  std::set<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t>> slots;
  for (uint32_t index = 0; index < layout.SlotCount(); ++index) {
    const WaveSlot slot = layout.SlotAt(index);
    slots.emplace(slot.xcc, slot.engine, slot.instance, slot.simd, slot.wave);
  }
  EXPECT_EQ(slots.size(), 8U * 2 * 4 * 4 * 8);
  EXPECT_EQ(*slots.rbegin(), std::tuple(7, 1, 3, 3, 7));
}

TEST(WaveLayout, RdnaNamesItsSimdInTheInstance) {
  const WaveLayout layout = Layout(110000);
  const WaveSlot last = layout.SlotAt(layout.SlotCount() - 1);
  EXPECT_EQ(last.simd, 0U);
  EXPECT_EQ(last.instance, 1U << 2 | 3);
}

TEST(WaveLayout, OtherArchitecturesAreRefused) {
  EXPECT_TRUE(Layout(90500).Check().ok());
  EXPECT_TRUE(Layout(120001).Check().ok());
  EXPECT_TRUE(absl::IsUnimplemented(Layout(80003).Check()));
  EXPECT_TRUE(absl::IsUnimplemented(Layout(130000).Check()));
}

TEST(WaveLayout, OnlyTheFirstPartitionsWavesCanBeAttributed) {
  WaveLayout half = Layout(90402, /*xccs=*/4);
  EXPECT_TRUE(half.Check().ok());
  half.first_xcc = 4;
  EXPECT_TRUE(absl::IsUnimplemented(half.Check()));
}

TEST(WaveLayout, ApusPowerDownLikeRdna) {
  for (const uint32_t gfx : {90002, 90012, 100300, 110501}) EXPECT_TRUE(Layout(gfx).powers_down());
  for (const uint32_t gfx : {90006, 90010, 90402}) EXPECT_FALSE(Layout(gfx).powers_down());
}

TEST(WaveDump, EachFormatHasItsVmid) {
  const Wave gfx9 = Parsed({1, kValid, 0x40, 0xabcd7f00, 1, 2, 5 << 20, 9 << 24}).value_or(Wave{});
  EXPECT_EQ(gfx9.pc, 0x7f0000000040U);
  EXPECT_EQ(gfx9.exec_mask, 0x200000001U);
  EXPECT_EQ(gfx9.vmid, 5U);
  for (const uint32_t rdna : {2, 3, 4}) {
    EXPECT_EQ(Parsed({rdna, kValid, 0, 0, 0, 0, 5 << 20, 9 << 24}).value_or(Wave{}).vmid, 9U);
  }
  EXPECT_FALSE(ParseWaveDump(std::vector<uint32_t>(8, 5)).ok());
}

TEST(WaveDump, EmptyAndUnpoweredSlotsHaveNoWave) {
  for (const uint32_t status : {0U, 0xbebebeefU, ~0U}) {
    EXPECT_FALSE(Parsed({1, status, 0, 0, 0, 0, 0, 0}));
  }
}

}  // namespace
}  // namespace rocprofd::daemon
