#include "client/analysis/block_merge.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "capture/test_capture.h"

namespace rocprofd::analysis {
namespace {

constexpr uint32_t kPid = 7;

// When a record began, and its id.
using Events = std::vector<std::pair<uint64_t, uint64_t>>;

// Every block overlaps every other, and many records begin together.
Events AddShuffledBlocks(capture::TestCapture& file) {
  const capture::Schema& schema = *capture::FindSchema(ROCPROFD_KIND_MEMORY_COPY);
  capture::ColumnEncoder encoder;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  Events events;
  for (int block = 0; block < 20; ++block) {
    capture::RecordList records;
    for (int i = 0; i < 300; ++i) {
      auto& work = abi::As<rocprofd_work_t>(records.AppendBlank(schema.kind, schema.size, 0));
      work.id = events.size();
      work.submit_ns = 1 + random() % 1000;
      work.record.start_ns = work.record.end_ns = work.submit_ns + random() % 1000;
      events.emplace_back(work.submit_ns, work.id);
    }
    file.AddBlock(capture::MakeRecordBlock(encoder, schema, kPid, records));
  }
  return events;
}

TEST(MergeBlocks, VisitsEachRecordOnceAndInOrderHoweverLittleMemoryItHas) {
  capture::TestCapture file;
  file.AddProcess(kPid);
  Events expected = AddShuffledBlocks(file);
  std::ranges::sort(expected);
  const auto reader = capture::CaptureReader::Open(file.Write()).value();
  const std::vector<capture::BlockPlace> places = reader->IndexEvents().value();
  const Process process;
  std::vector<ProcessBlock> blocks;
  blocks.reserve(places.size());
  for (const capture::BlockPlace& place : places) blocks.push_back({&process, &place});

  for (const size_t memory_bytes : {kMergeMemoryBytes, size_t{100'000}, size_t{0}}) {
    Events visited;
    auto visit = [&](const Process&, const rocprofd_record_t& record) {
      visited.emplace_back(BeganAt(record), abi::As<rocprofd_work_t>(record).id);
      return absl::OkStatus();
    };
    ASSERT_TRUE(MergeBlocks(*reader, blocks, visit, memory_bytes).ok());
    EXPECT_TRUE(std::ranges::is_sorted(visited, {}, &Events::value_type::first));
    std::ranges::sort(visited);
    EXPECT_EQ(visited, expected);
  }
}

}  // namespace
}  // namespace rocprofd::analysis
