#include "agent-lib/sources/lease/chunk_writer.h"

#include <unistd.h>

namespace rocprofd::agent {
namespace {

using Memory = abi::LeaseMemory;

constexpr uint64_t kMaxWaitForRoomNs = 5 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 200;

}  // namespace

void ChunkWriter::Append(uint32_t engine, std::string_view bytes) {
  while (!bytes.empty()) {
    if (open_ != nullptr && open_size_ == Memory::kChunkBytes) Publish();
    if (!Open(engine)) return;
    const size_t copied = bytes.copy(open_->bytes + open_size_, Memory::kChunkBytes - open_size_);
    open_size_ += copied;
    bytes.remove_prefix(copied);
  }
}

void ChunkWriter::Finish(uint32_t engine, rocprofd_trace_status_t status) {
  if (!Open(engine)) return;
  open_->record.is_last = 1;
  open_->record.record.status = trace_.record.status;
  if (status != ROCPROFD_TRACE_WHOLE) open_->record.record.status = status;
  Publish();
}

bool ChunkWriter::Open(uint32_t engine) {
  if (open_ != nullptr && open_engine_ == engine) return true;
  if (open_ != nullptr) Publish();
  const uint64_t written = shared_.chunks_written;
  for (const uint64_t start_ns = abi::BoottimeNs();; usleep(kPollUs)) {
    abandoned_ = abandoned_ || daemon_is_gone_ || abi::BoottimeNs() - start_ns > kMaxWaitForRoomNs;
    if (abandoned_) return false;
    if (written - shared_.chunks_taken < Memory::kChunks) break;
  }
  open_ = &shared_.chunks[written % Memory::kChunks];
  open_->record = trace_;
  open_->turn = turn_;
  open_->record.record.status = ROCPROFD_TRACE_WHOLE;
  open_->record.shader_engine = open_engine_ = engine;
  open_->record.offset = offsets_[engine];
  open_size_ = 0;
  return true;
}

void ChunkWriter::Publish() {
  open_->record.record.data_size = open_size_;
  offsets_[open_engine_] += open_size_;
  open_ = nullptr;
  ++shared_.chunks_written;
}

}  // namespace rocprofd::agent
