// Hands the streams of one result to the daemon, a chunk at a time. It waits for room, but not for
// long. It lives on the stack of a lease's thread.
#pragma once

#include <atomic>

#include "agent-lib/sources/lease/collector.h"

namespace rocprofd::agent {

class ChunkWriter final : public StreamSink {
 public:
  // Every chunk begins as `trace`, whose status is that of a stream with nothing worse to report.
  ChunkWriter(abi::LeaseMemory& shared, const std::atomic<bool>& daemon_is_gone,
              const rocprofd_shader_data_t& trace, const abi::DispatchTurn& turn)
      : shared_(shared), daemon_is_gone_(daemon_is_gone), trace_(trace), turn_(turn) {}

  void Append(uint32_t engine, std::string_view bytes) override;
  void Finish(uint32_t engine, rocprofd_trace_status_t status) override;
  bool abandoned() const override { return abandoned_; }

 private:
  // Makes open_ a chunk of this engine's, unless the daemon takes no more.
  bool Open(uint32_t engine);
  void Publish();

  abi::LeaseMemory& shared_;
  const std::atomic<bool>& daemon_is_gone_;
  const rocprofd_shader_data_t trace_;
  const abi::DispatchTurn turn_;
  abi::LeaseMemory::Chunk* open_ = nullptr;
  uint32_t open_engine_ = 0;
  uint32_t open_size_ = 0;
  uint64_t offsets_[32] = {};
  bool abandoned_ = false;
};

}  // namespace rocprofd::agent
