#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "capture/block.h"
#include "daemon/sessions/buffer.h"
#include "daemon/storage/fetch.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kLane = BlockLog::LaneOf(0);
constexpr uint64_t kBufferBytes = 4096;

using Serials = std::vector<uint64_t>;

// A buffer on a real disk, and blocks of any size, whose process keys count up from 0.
class BufferProperty : public testing::Test {
 protected:
  BufferProperty() {
    const std::string directory = testing::TempDir() + "buffer-" + std::to_string(getpid());
    MakeDirectories(directory, 0700).IgnoreError();
    log_ = std::make_shared<BlockLog>(directory, std::vector<uint64_t>(2, kBufferBytes),
                                      disk_.QueueNamed("disk"));
  }
  ~BufferProperty() override { log_->Delete(); }

  void Open(v1::Policy policy, uint64_t watermark_bytes = 0) {
    v1::BufferConfig config;
    config.set_policy(policy);
    config.set_size_bytes(kBufferBytes);
    config.set_watermark_bytes(watermark_bytes);
    buffer_.emplace(config, *log_, kLane);
  }

  // Now and then, one is larger than the buffer.
  void OfferAnyBlocks() {
    const auto sizes = rc::gen::weightedOneOf<uint32_t>(
        {{20, rc::gen::inRange(0u, 600u)}, {1, rc::gen::just<uint32_t>(kBufferBytes)}});
    for (const uint32_t size : *rc::gen::container<std::vector<uint32_t>>(sizes)) Offer(size);
  }

  // Also requires that the buffer's account agrees with what a reader gets.
  Serials Held() {
    buffer_->Publish();
    Serials serials;
    uint64_t records = 0;
    Fetch fetch(log_, {.limit = log_->end()});
    for (std::string bytes; !fetch.done();) {
      RC_ASSERT(fetch.Next(0, bytes).ok());
      for (std::string_view rest = bytes; !rest.empty();) {
        const capture::BlockHeader header = capture::TakeBlock(rest).value().header;
        serials.push_back(header.process_key);
        records += header.record_count;
      }
    }
    const v1::BufferStatus status = buffer_->Describe();
    RC_ASSERT(status.held() == records);
    RC_ASSERT(status.stored_bytes() == BytesOf(serials));
    RC_ASSERT(status.held() + status.evicted() + status.dropped() == produced_);
    RC_ASSERT(fetch.dropped() == status.dropped());
    return serials;
  }

  uint64_t BytesOf(const Serials& serials) const {
    uint64_t bytes = 0;
    for (const uint64_t serial : serials) bytes += sizes_[serial];
    return bytes;
  }

  Workers disk_;
  std::shared_ptr<BlockLog> log_;
  std::optional<Buffer> buffer_;
  std::vector<uint64_t> sizes_;  // By serial.
  Serials accepted_;

 private:
  void Offer(uint32_t text_bytes) {
    const capture::Schema& schema = *capture::FindSchema(ROCPROFD_KIND_MARKER);
    capture::RecordList records;
    for (uint32_t i = 0; i < text_bytes % 5; ++i) records.AppendBlank(schema.kind, schema.size, 0);
    auto* last =
        reinterpret_cast<char*>(&records.AppendBlank(schema.kind, schema.size, text_bytes));
    std::generate_n(last + schema.size, text_bytes, std::minstd_rand(text_bytes));
    std::string block = capture::MakeRecordBlock(encoder_, schema, sizes_.size(), records);
    sizes_.push_back(block.size());
    produced_ += records.count();
    if (buffer_->Store(std::move(block))) return accepted_.push_back(sizes_.size() - 1);
    buffer_->CountDrops(records.count());
  }

  capture::ColumnEncoder encoder_;
  uint64_t produced_ = 0;
};

RC_GTEST_FIXTURE_PROP(BufferProperty, LosslessKeepsAll, ()) {
  Open(v1::POLICY_LOSSLESS);
  OfferAnyBlocks();
  RC_ASSERT(accepted_.size() == sizes_.size());
  RC_ASSERT(Held() == accepted_);
}

RC_GTEST_FIXTURE_PROP(BufferProperty, ARingKeepsAsManyOfTheNewestAsFit, ()) {
  Open(v1::POLICY_RING);
  OfferAnyBlocks();
  Serials expected;
  for (uint64_t serial = 0; serial < sizes_.size(); ++serial) {
    if (sizes_[serial] <= kBufferBytes) expected.push_back(serial);
    while (BytesOf(expected) > kBufferBytes) expected.erase(expected.begin());
  }
  RC_ASSERT(Held() == expected);
}

RC_GTEST_FIXTURE_PROP(BufferProperty, DiscardKeepsTheOldestWithoutAGapUntilThoseAreFreed, ()) {
  Open(v1::POLICY_DISCARD);
  for (int round = 0; round < 2; ++round) {
    uint64_t serial = sizes_.size();
    OfferAnyBlocks();
    while (serial < sizes_.size() && sizes_[serial] > kBufferBytes) ++serial;
    Serials expected;
    while (serial < sizes_.size() && BytesOf(expected) + sizes_[serial] <= kBufferBytes) {
      expected.push_back(serial++);
    }
    RC_ASSERT(Held() == expected);
    log_->EvictBefore(kLane, log_->end());
  }
}

RC_GTEST_FIXTURE_PROP(BufferProperty, DestroyingGivesBackAllThatWasNotPublished, ()) {
  Open(*rc::gen::element(v1::POLICY_LOSSLESS, v1::POLICY_RING, v1::POLICY_DISCARD));
  OfferAnyBlocks();
  const Serials published = Held();
  const uint64_t first_unpublished = sizes_.size();
  OfferAnyBlocks();
  for (const BlockLog::Entry& entry : buffer_->Destroy()) {
    RC_ASSERT(entry.process_key >= first_unpublished);
    buffer_->CountDrops(entry.records);
  }
  OfferAnyBlocks();
  RC_ASSERT(std::ranges::includes(published, Held()));
}

RC_GTEST_FIXTURE_PROP(BufferProperty, TheWatermarkCountsFromTheLastBatch, ()) {
  const auto watermark_bytes = *rc::gen::inRange<uint64_t>(0, 1000);
  Open(v1::POLICY_LOSSLESS, watermark_bytes);
  uint64_t waiting = 0;
  for (const uint8_t bytes : *rc::gen::arbitrary<std::vector<uint8_t>>()) {
    buffer_->CountWaiting(bytes);
    waiting += bytes;
    RC_ASSERT(buffer_->IsAtWatermark() == (waiting != 0 && waiting >= watermark_bytes));
    if (!buffer_->IsAtWatermark()) continue;
    buffer_->Publish();
    waiting = 0;
  }
}

}  // namespace
}  // namespace rocprofd::daemon
