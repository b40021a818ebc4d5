#include "daemon/producers/shared_rings.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>

namespace rocprofd::daemon {
namespace {

// Plays the agent, well or badly.
class SharedRingsTest : public testing::Test {
 protected:
  static constexpr uint32_t kRings = 3;
  static constexpr uint64_t kRingBytes = abi::kMinRingBytes;
  static constexpr size_t kTotalBytes = abi::kRingDataOffset + kRings * kRingBytes;

  SharedRingsTest() { header().rings_used = kRings; }
  ~SharedRingsTest() override { munmap(memory_, kTotalBytes); }

  abi::SharedHeader& header() { return *reinterpret_cast<abi::SharedHeader*>(memory_); }

  void Write(uint32_t ring, rocprofd_record_t record) {
    char* data = memory_ + abi::kRingDataOffset + ring * kRingBytes;
    std::atomic<uint64_t>& head = header().rings[ring].head;
    for (size_t i = 0; i < sizeof record; ++i) {
      data[(head + i) % kRingBytes] = reinterpret_cast<const char*>(&record)[i];
    }
    head += sizeof record;
  }

  static rocprofd_record_t Call(uint64_t id) {
    return {
        .size = sizeof(rocprofd_record_t), .kind = ROCPROFD_KIND_HSA_CALL, .correlation_id = id};
  }

  // Leaves the ids that it found in `ids_`.
  bool Drain() {
    ids_.clear();
    auto collect = [&](std::span<char> bytes) {
      for (size_t at = 0; at < bytes.size(); at += sizeof(rocprofd_record_t)) {
        ids_.push_back(reinterpret_cast<const rocprofd_record_t*>(&bytes[at])->correlation_id);
      }
    };
    return rings_->Drain(collect, collect);
  }

  const std::unique_ptr<SharedRings> rings_ = SharedRings::Create(kRings, kRingBytes).value();
  char* const memory_ = static_cast<char*>(
      mmap(nullptr, kTotalBytes, PROT_READ | PROT_WRITE, MAP_SHARED, rings_->fd(), 0));
  std::vector<uint64_t> ids_;
};

TEST_F(SharedRingsTest, ReadsRecordsAcrossTheEndOfTheRing) {
  constexpr uint64_t kPerRound = 10'000;
  for (uint64_t first = 0; first < 3 * kPerRound; first += kPerRound) {
    std::vector<uint64_t> written;
    for (uint64_t id = first; id < first + kPerRound; ++id)
      Write(1, Call(written.emplace_back(id)));
    ASSERT_TRUE(Drain());
    ASSERT_EQ(ids_, written);
    ASSERT_EQ(header().rings[1].tail, header().rings[1].head);
  }
}

TEST_F(SharedRingsTest, TheMemoryCannotBeResized) {
  EXPECT_NE(ftruncate(rings_->fd(), 0), 0);
  EXPECT_NE(ftruncate(rings_->fd(), 2 * kTotalBytes), 0);
}

TEST_F(SharedRingsTest, AMalformedRecordCostsOnlyTheRestOfItsRing) {
  for (const rocprofd_record_t& lie : {rocprofd_record_t{.size = 0},
                                       {.size = 44},
                                       {.size = 4000},
                                       {.size = 40, .data_size = 4000},
                                       {.size = 40, .data_size = ~0u}}) {
    Write(1, Call(1));
    Write(1, lie);
    Write(1, Call(2));
    Write(2, Call(3));
    EXPECT_FALSE(Drain());
    EXPECT_EQ(ids_, (std::vector<uint64_t>{1, 3}));
  }
}

TEST_F(SharedRingsTest, ALyingHeaderIsNotFollowed) {
  Write(1, Call(1));
  ASSERT_TRUE(Drain());
  header().rings_used = ~0u;
  header().rings[1].tail = 0;
  EXPECT_TRUE(Drain());
  EXPECT_TRUE(ids_.empty());
  for (const uint64_t head : {uint64_t{8}, uint64_t{1} << 40}) {
    header().rings[1].head = head;
    EXPECT_FALSE(Drain());
    EXPECT_TRUE(ids_.empty());
  }
  Write(1, Call(2));
  EXPECT_TRUE(Drain());
  EXPECT_EQ(ids_, std::vector<uint64_t>{2});
}

}  // namespace
}  // namespace rocprofd::daemon
