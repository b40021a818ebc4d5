#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/units.h"
#include "daemon/flight/block_ring.h"
#include "daemon/flight/losses.h"

namespace rocprofd::daemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr uint64_t kLater = ~uint64_t{0} / 2;

class HeldNamesTest : public testing::Test {
 protected:
  // Kernel `id` is the only one of code object `id`.
  void Load(uint32_t id, std::string_view name) {
    Tell(ROCPROFD_KIND_CODE_OBJECT, ROCPROFD_CREATED, id, "uri");
    Tell(ROCPROFD_KIND_KERNEL_SYMBOL, ROCPROFD_CREATED, id, name);
  }
  void Unload(uint32_t id) { Tell(ROCPROFD_KIND_CODE_OBJECT, ROCPROFD_DESTROYED, id, ""); }

  static capture::RecordList Dispatch(uint32_t kernel_id) {
    capture::RecordList list;
    rocprofd_record_t& record =
        list.AppendBlank(ROCPROFD_KIND_KERNEL_DISPATCH, sizeof(rocprofd_dispatch_t), 0);
    abi::As<rocprofd_dispatch_t>(record).kernel_id = kernel_id;
    return list;
  }
  void Run(uint32_t kernel_id) {
    ring_.Add(*Dispatch(kernel_id).begin());
    ring_.Seal();
  }

  std::vector<std::string> KernelsInRing() const {
    std::vector<std::string> kernels;
    for (const auto& block : ring_.blocks()) {
      for (const auto& name : block->names) {
        if (name->code_object) kernels.emplace_back(abi::DataOf(*name->records.begin()));
      }
    }
    return kernels;
  }

  capture::ColumnEncoder encoder_;
  HeldNames names_;
  BlockRing ring_{4 * kKB, encoder_, names_};

 private:
  void Tell(rocprofd_kind_t kind, rocprofd_lifetime_t operation, uint32_t id,
            std::string_view data) {
    capture::RecordList list;
    rocprofd_record_t& record =
        list.AppendBlank(kind, capture::FindSchema(kind)->size, data.size());
    record.operation = operation;
    abi::As<rocprofd_code_object_t>(record).code_object_id = id;
    if (kind == ROCPROFD_KIND_KERNEL_SYMBOL)
      abi::As<rocprofd_kernel_symbol_t>(record).code_object_id = id;
    data.copy(reinterpret_cast<char*>(&record) + record.size, data.size());
    names_.Add(record, /*now_ns=*/1);
  }
};

TEST_F(HeldNamesTest, AnUnloadedNameLastsAsLongAsItsRecords) {
  const std::string used(10 * kKB, 'u');
  Load(1, used);
  Load(2, std::string(100 * kKB, 'n'));
  Run(1);
  Unload(1);
  Unload(2);
  names_.ReleaseLeavers({}, kLater);

  EXPECT_THAT(KernelsInRing(), ElementsAre(used));
  EXPECT_EQ(names_.loaded_bytes(), 0);
  EXPECT_GT(names_.released_bytes(), 10 * kKB);
  EXPECT_LT(names_.released_bytes(), 12 * kKB);
  ring_.EvictOldest();
  EXPECT_EQ(names_.released_bytes(), 0);
  EXPECT_EQ(ring_.bytes(), 0);
}

TEST_F(HeldNamesTest, KeepsTheNameOfOpenWorkPastItsUnloading) {
  Load(1, "hung");
  Unload(1);
  names_.ReleaseLeavers(names_.Of(Dispatch(1), kLater), kLater);
  Run(1);
  EXPECT_THAT(KernelsInRing(), ElementsAre("hung"));
  names_.ReleaseLeavers({}, kLater + 10 * kSecond);
  EXPECT_EQ(names_.loaded_bytes(), 0);
}

TEST_F(HeldNamesTest, ANameMayComeAfterItsDispatchAndMoreThanOnce) {
  Run(1);
  Load(1, "late");
  names_.ReleaseLeavers({}, kLater);
  const size_t bytes = names_.loaded_bytes();
  Load(1, "late");
  EXPECT_EQ(names_.loaded_bytes(), bytes);
  Run(1);
  EXPECT_THAT(KernelsInRing(), ElementsAre("late", "late"));
}

TEST(LossesTest, OwnsUpOnlyToThoseOfTheTimeAskedFor) {
  Losses losses;
  losses.AddDrops(ROCPROFD_KIND_MARKER, 5, 10 * kSecond);
  losses.AddGap(v1::GAP_JOINED_LATE, 10 * kSecond);
  losses.AddDrops(ROCPROFD_KIND_MARKER, 2, 20 * kSecond);

  EXPECT_THAT(losses.Since(0).drops, ElementsAre(Pair(ROCPROFD_KIND_MARKER, 7)));
  EXPECT_THAT(losses.Since(0).gaps, ElementsAre(v1::GAP_JOINED_LATE));
  EXPECT_THAT(losses.Since(15 * kSecond).drops, ElementsAre(Pair(ROCPROFD_KIND_MARKER, 2)));
  EXPECT_THAT(losses.Since(15 * kSecond).gaps, IsEmpty());
  EXPECT_THAT(losses.Since(25 * kSecond).drops, IsEmpty());
}

TEST(LossesTest, ForgetsNoDropHoweverLongTheyGoOn) {
  Losses losses;
  for (uint64_t second = 1; second <= 10'000; ++second)
    losses.AddDrops(ROCPROFD_KIND_MARKER, 1, second * kSecond);
  EXPECT_EQ(losses.Since(0).drops[ROCPROFD_KIND_MARKER], 10'000);
  EXPECT_EQ(losses.Since(9'901 * kSecond).drops[ROCPROFD_KIND_MARKER], 100);
}

}  // namespace
}  // namespace rocprofd::daemon
