// Adds up the work of each HIP stream, or of each queue where there is no stream. The report's
// builder owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <vector>

#include "capture/streams.h"
#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

struct StreamTotal {
  const Process* process;
  const v1::Gpu* gpu = nullptr;  // Null if it only copied on the host.
  uint32_t stream_id = 0;        // 0 for work that is on no stream.
  std::string title;
  std::vector<uint32_t> queue_ids;
  TimeSpan span;
  uint64_t kernels = 0;
  uint64_t kernel_ns = 0;
  // A copy that a kernel makes counts among the kernels alone, but its bytes count here.
  uint64_t copies = 0;
  uint64_t copy_ns = 0;
  uint64_t bytes = 0;
  NameId top_kernel = 0;  // By time, if it has kernels.
  uint64_t top_kernel_ns = 0;
};

class StreamTotals {
 public:
  // A program may make a stream for each request. Those of a process beyond this share a row.
  static constexpr size_t kMaxStreams = 10'000;

  explicit StreamTotals(CaptureView& view) : view_(view), tables_(view.processes().size()) {}

  // Both take timed work with its details.
  void Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name);
  void Add(const Process& process, const rocprofd_copy_t& copy);

  // Returns the totals, the busiest first.
  std::vector<StreamTotal> Finish() &&;

 private:
  size_t IndexOf(const Process& process, const rocprofd_work_t& work, uint32_t gpu_id,
                 std::optional<uint32_t> queue_id);

  CaptureView& view_;
  std::vector<capture::StreamTable> tables_;  // By process.
  std::vector<StreamTotal> totals_;
  // By process, stream and, without a stream, queue.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, int64_t>, size_t> indices_;
  absl::flat_hash_map<std::pair<size_t, NameId>, uint64_t> kernel_ns_;
};

}  // namespace rocprofd::analysis
