#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/random_id.h"
#include "base/units.h"
#include "daemon/host/topology.h"
#include "daemon/process/history_files.h"
#include "daemon/process/test_names.h"

namespace rocprofd::daemon {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

std::vector<std::string> KernelsIn(const HistoryRing& ring) {
  std::vector<std::string> kernels;
  for (const auto& block : ring.blocks()) {
    for (const auto& [id, name] : block->kernels) kernels.emplace_back(name ? name->text() : "?");
  }
  return kernels;
}

class HistoryTest : public testing::Test {
 protected:
  HistoryTest() {
    model_.ring.emplace(kMB);
    model_.description.set_agent_state(v1::AGENT_STATE_RECORDING);
  }
  ~HistoryTest() override { std::filesystem::remove_all(directory_); }

  void Unload(uint32_t id) {
    AddName(names_, ROCPROFD_KIND_CODE_OBJECT, id, "", ROCPROFD_DESTROYED);
  }
  void Run(uint32_t kernel_id) {
    model_.ring->Add(DispatchOf(++last_id_, kernel_id).work.record, names_, kSecond);
    model_.ring->SealAll(names_, kSecond);
  }
  void Save() {
    Checkpoint checkpoint = Checkpoint::Of(model_, now_, now_.boottime_ns(), /*with_ring=*/true);
    ASSERT_TRUE(files_.Write(checkpoint).ok());
  }
  absl::StatusOr<ProcessModel> Read() const {
    return HistoryFiles(directory_).Read({.enabled = true}, now_);
  }

  ProcessModel model_{.identity = std::make_shared<ProcessIdentity>()};
  Catalog& names_ = model_.names;
  uint64_t last_id_ = 0;
  const std::string directory_ = testing::TempDir() + "history-" + RandomId();
  HistoryFiles files_{directory_};
  const v1::ClockPair now_ = ReadClocks();
};

TEST_F(HistoryTest, AnUnloadedNameLastsAsLongAsItsRecords) {
  const std::string used(10 * kKB, 'u');
  LoadKernel(names_, 1, used);
  LoadKernel(names_, 2, std::string(100 * kKB, 'n'));
  Run(1);
  Unload(1);
  Unload(2);
  names_.Sweep(kNever, {}, kNever);

  EXPECT_THAT(KernelsIn(*model_.ring), ElementsAre(used));
  EXPECT_GT(names_.bytes(), 10 * kKB);
  EXPECT_LT(names_.bytes(), 12 * kKB);
  model_.ring->EvictForQuota();
  EXPECT_EQ(names_.bytes(), 0);
  EXPECT_EQ(model_.ring->used_bytes(), 0);
}

TEST_F(HistoryTest, KeepsTheNameOfOpenWorkPastItsUnloading) {
  LoadKernel(names_, 1, "hung");
  Unload(1);
  names_.Sweep(kNever, {1}, kNever);
  Run(1);
  EXPECT_THAT(KernelsIn(*model_.ring), ElementsAre("hung"));
}

TEST_F(HistoryTest, ANameMayComeAfterItsDispatchAndMoreThanOnce) {
  Run(1);
  const NamePtr late = LoadKernel(names_, 1, "late");
  const size_t bytes = names_.bytes();
  EXPECT_EQ(LoadKernel(names_, 1, "late"), nullptr);
  EXPECT_EQ(names_.bytes(), bytes);
  EXPECT_THAT(Excerpt::Of(model_, {}, ROCPROFD_WORK_IN_FLIGHT).names, ElementsAre(late));
}

TEST_F(HistoryTest, ComesBackFromItsFilesWithItsWorkInFlight) {
  LoadKernel(names_, 1, "first");
  LoadKernel(names_, 2, "second");
  LoadKernel(names_, 3, "hung");
  Run(1);
  Save();
  Run(2);
  model_.open_work.Begin(DispatchOf(9, 3, ROCPROFD_WORK_IN_FLIGHT).work.record, [](const auto&) {});
  Save();

  const ProcessModel read = Read().value();
  EXPECT_THAT(KernelsIn(*read.ring), ElementsAre("first", "second"));
  EXPECT_EQ(read.open_work.List(ROCPROFD_WORK_IN_FLIGHT).count(), 1);
  EXPECT_EQ(read.names.FindKernel(3)->text(), "hung");
  EXPECT_THAT(read.losses.During({0, now_.boottime_ns() - 1}).gaps, IsEmpty());
  EXPECT_THAT(read.losses.During({}).gaps, ElementsAre(v1::GAP_LOST_IN_RESTART));
}

TEST_F(HistoryTest, ADamagedFileIsAGapAndCostsOnlyItsOwnRecords) {
  LoadKernel(names_, 1, "first");
  LoadKernel(names_, 2, "second");
  Run(1);
  Save();
  std::vector<std::string> names = ListDirectory(directory_).value();
  Run(2);
  Save();
  std::filesystem::resize_file(directory_ + "/" + std::ranges::min(names), 20);

  const ProcessModel read = Read().value();
  EXPECT_THAT(KernelsIn(*read.ring), ElementsAre("second"));
  EXPECT_THAT(read.losses.During({0, 1}).gaps, testing::Not(IsEmpty()));
}

TEST(LossesTest, OwnsUpOnlyToThoseOfTheTimeAskedFor) {
  Losses losses;
  losses.AddDrops(ROCPROFD_KIND_MARKER, 5, {9 * kSecond, 10 * kSecond});
  losses.AddGap(v1::GAP_JOINED_LATE, {0, 10 * kSecond});
  losses.AddDrops(ROCPROFD_KIND_MARKER, 2, {19 * kSecond, 20 * kSecond});

  EXPECT_THAT(losses.During({}).drops, ElementsAre(Pair(ROCPROFD_KIND_MARKER, 7)));
  EXPECT_THAT(losses.During({}).gaps, Contains(v1::GAP_JOINED_LATE));
  EXPECT_THAT(losses.During({0, 15 * kSecond}).drops, ElementsAre(Pair(ROCPROFD_KIND_MARKER, 5)));
  EXPECT_THAT(losses.During({15 * kSecond}).drops, ElementsAre(Pair(ROCPROFD_KIND_MARKER, 2)));
  EXPECT_THAT(losses.During({15 * kSecond}).gaps, IsEmpty());
  EXPECT_THAT(losses.During({25 * kSecond}).drops, IsEmpty());
}

TEST(LossesTest, ForgetsNoDropHoweverLongTheyGoOn) {
  Losses losses;
  for (uint64_t second = 1; second <= 10'000; ++second)
    losses.AddDrops(ROCPROFD_KIND_MARKER, 1, {second * kSecond, second * kSecond});
  EXPECT_EQ(losses.During({}).drops[ROCPROFD_KIND_MARKER], 10'000);
  EXPECT_EQ(losses.During({9'901 * kSecond}).drops[ROCPROFD_KIND_MARKER], 100);
}

}  // namespace
}  // namespace rocprofd::daemon
