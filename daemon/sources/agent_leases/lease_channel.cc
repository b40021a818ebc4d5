#include "daemon/sources/agent_leases/lease_channel.h"

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "base/unix_socket.h"

namespace rocprofd::daemon {

absl::StatusOr<std::unique_ptr<LeaseChannel>> LeaseChannel::Offer(int socket,
                                                                  const LeaseTerms& terms) {
  ASSIGN_OR_RETURN(SealedMemory memory,
                   SealedMemory::Create("rocprofd-lease", sizeof(Memory), sizeof(Memory)));
  if (terms.counters) static_cast<Memory*>(memory.mapping.get())->counters = *terms.counters;
  if (!SendWithDescriptor(socket, terms.offer, memory.fd.get())) {
    return ErrnoStatus("cannot reach its agent");
  }
  return std::unique_ptr<LeaseChannel>(new LeaseChannel(std::move(memory.mapping), terms));
}

void LeaseChannel::Grant() {
  granted_ = true;
  memory_.answer = Memory::Answer::kGranted;
}

std::optional<uint32_t> LeaseChannel::Question() const {
  const uint32_t kernel_id = memory_.asked_kernel_plus_one - 1;
  if (kernel_id >= Memory::kKernels || memory_.kernels[kernel_id] != Memory::Answer::kNone) {
    return std::nullopt;
  }
  return kernel_id;
}

void LeaseChannel::Answer(uint32_t kernel_id, bool is_chosen) {
  memory_.kernels[kernel_id] = is_chosen ? Memory::Answer::kGranted : Memory::Answer::kRefused;
}

size_t LeaseChannel::TakeChunks(absl::FunctionRef<void(const Memory::Chunk&)> visit) {
  static thread_local const auto on_heap = std::make_unique<Memory::Chunk>();
  Memory::Chunk& copy = *on_heap;
  const uint64_t waiting = memory_.chunks_written - chunks_taken_;
  if (!granted_ || waiting > Memory::kChunks) return 0;
  for (uint64_t i = 0; i < waiting; ++i) {
    const Memory::Chunk& chunk_untrusted = memory_.chunks[chunks_taken_ % Memory::kChunks];
    std::memcpy(&copy.record, &chunk_untrusted.record, sizeof copy.record);
    rocprofd_record_t& header = copy.record.record;
    header.size = sizeof copy.record;
    header.kind = ROCPROFD_KIND_SHADER_DATA;
    header.data_size = std::min(header.data_size, Memory::kChunkBytes);
    copy.record.gpu_id = gpu_id();
    copy.turn = chunk_untrusted.turn;
    std::memcpy(copy.bytes, chunk_untrusted.bytes, header.data_size);
    memory_.chunks_taken = ++chunks_taken_;
    visit(copy);
  }
  return waiting;
}

std::string LeaseChannel::error() const {
  char text[sizeof memory_.error];
  std::memcpy(text, memory_.error, sizeof text);
  return ValidUtf8(abi::GetText(text));
}

}  // namespace rocprofd::daemon
