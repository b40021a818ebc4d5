#include "daemon/ingest/shared_rings.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>

namespace rocprofd::daemon {
namespace {

// Plays the agent, well or badly.
class SharedRingsTest : public testing::Test {
 protected:
  static constexpr size_t kTotalBytes = abi::kChunksOffset + abi::kMinBudgetBytes;

  SharedRingsTest() { header().chunks_used = 3; }
  ~SharedRingsTest() override { munmap(memory_, kTotalBytes); }

  abi::SharedHeader& header() { return *reinterpret_cast<abi::SharedHeader*>(memory_); }
  std::atomic<uint64_t>& state(uint32_t chunk) { return header().chunks[chunk].state; }

  void Write(uint32_t ring, rocprofd_record_t record) {
    char* data = memory_ + abi::kRingsOffset + size_t{ring} * abi::kRingBytes;
    std::atomic<uint64_t>& head = header().rings[ring].head;
    for (size_t i = 0; i < sizeof record; ++i) {
      data[(head + i) % abi::kRingBytes] = reinterpret_cast<const char*>(&record)[i];
    }
    head += sizeof record;
  }

  void Take(uint32_t chunk) {
    state(chunk) = ++header().last_sequence << abi::ChunkState::kSequenceShift;
  }
  void Append(uint32_t chunk, rocprofd_record_t record) {
    char* data = memory_ + abi::kChunksOffset + size_t{chunk} * rings_->chunk_bytes();
    std::memcpy(data + abi::ChunkState{state(chunk)}.bytes(), &record, sizeof record);
    state(chunk) += sizeof record;
  }
  void Close(uint32_t chunk) { state(chunk) |= abi::ChunkState::kClosed; }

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

  const std::unique_ptr<SharedRings> rings_ = SharedRings::Create(abi::kMinBudgetBytes).value();
  char* const memory_ = static_cast<char*>(
      mmap(nullptr, kTotalBytes, PROT_READ | PROT_WRITE, MAP_SHARED, rings_->fd(), 0));
  std::vector<uint64_t> ids_;
};

TEST_F(SharedRingsTest, ReadsRecordsAcrossTheEndOfTheRing) {
  constexpr uint64_t kPerRound = 20'000;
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

TEST_F(SharedRingsTest, ReadsChunksInTheOrderThatTheyWereTaken) {
  uint64_t id = 0;
  for (const uint32_t chunk : {2, 0, 1}) {
    Take(chunk);
    Append(chunk, Call(++id));
  }
  Write(abi::kCatalogRing, Call(0));
  ASSERT_TRUE(Drain());
  EXPECT_EQ(ids_, (std::vector<uint64_t>{0, 1, 2, 3}));
}

TEST_F(SharedRingsTest, ReleasesAChunkOnceWhenItIsClosedAndRead) {
  for (uint64_t use = 1; use <= 2; ++use) {
    Take(0);
    Append(0, Call(1));
    ASSERT_TRUE(Drain());
    EXPECT_EQ(ids_, std::vector<uint64_t>{1});
    EXPECT_EQ(header().released[0], use - 1);
    Append(0, Call(2));
    Close(0);
    ASSERT_TRUE(Drain());
    EXPECT_EQ(ids_, std::vector<uint64_t>{2});
    ASSERT_TRUE(Drain());
    EXPECT_TRUE(ids_.empty());
    EXPECT_EQ(header().released[0], use);
    EXPECT_EQ(header().releases, use);
  }
}

TEST_F(SharedRingsTest, AMalformedRecordCostsOnlyTheRestOfItsRingOrChunk) {
  for (const rocprofd_record_t& lie : {rocprofd_record_t{.size = 0},
                                       {.size = 44},
                                       {.size = 4000},
                                       {.size = 40, .data_size = 4000},
                                       {.size = 40, .data_size = ~0u}}) {
    Take(0);
    Take(1);
    for (const rocprofd_record_t& record : {Call(1), lie, Call(2)}) {
      Write(1, record);
      Append(0, record);
    }
    Append(1, Call(3));
    EXPECT_FALSE(Drain());
    EXPECT_EQ(ids_, (std::vector<uint64_t>{1, 1, 3}));
  }
}

TEST_F(SharedRingsTest, ALyingHeaderIsNotFollowed) {
  Write(1, Call(1));
  Take(0);
  Append(0, Call(1));
  ASSERT_TRUE(Drain());
  header().chunks_used = ~0u;
  header().rings[1].tail = 0;
  EXPECT_TRUE(Drain());
  EXPECT_TRUE(ids_.empty());
  for (const uint64_t end : {uint64_t{8}, uint64_t{1} << 22}) {
    header().rings[1].head = end;
    EXPECT_FALSE(Drain());
    EXPECT_TRUE(ids_.empty());
    state(0) = uint64_t{1} << abi::ChunkState::kSequenceShift | end;
    EXPECT_FALSE(Drain());
    EXPECT_TRUE(ids_.empty());
  }
  Write(1, Call(2));
  Take(0);
  Append(0, Call(3));
  EXPECT_TRUE(Drain());
  EXPECT_EQ(ids_, (std::vector<uint64_t>{2, 3}));
}

}  // namespace
}  // namespace rocprofd::daemon
