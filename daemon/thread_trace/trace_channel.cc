#include "daemon/thread_trace/trace_channel.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/text.h"
#include "base/unix_socket.h"

namespace rocprofd::daemon {

absl::StatusOr<std::unique_ptr<TraceChannel>> TraceChannel::Offer(
    int socket, const abi::ThreadTraceOffer& offer) {
  const UniqueFd fd(memfd_create("rocprofd-thread-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ftruncate(fd.get(), sizeof(Memory)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return ErrnoStatus("cannot create shared memory");
  }
  void* address = mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  if (address == MAP_FAILED) return ErrnoStatus("cannot map shared memory");
  std::unique_ptr<TraceChannel> channel(
      new TraceChannel(*static_cast<Memory*>(address), offer.gpu_id));
  if (!SendWithDescriptor(socket, offer, fd.get())) return ErrnoStatus("cannot reach its agent");
  return channel;
}

TraceChannel::~TraceChannel() {
  RequestEnd();
  munmap(&memory_, sizeof memory_);
}

void TraceChannel::Grant() {
  granted_ = true;
  memory_.answer = Memory::Answer::kGranted;
}

std::optional<uint32_t> TraceChannel::Question() const {
  const uint32_t kernel_id = memory_.asked_kernel_plus_one - 1;
  if (kernel_id >= Memory::kKernels || memory_.kernels[kernel_id] != Memory::Answer::kNone) {
    return std::nullopt;
  }
  return kernel_id;
}

void TraceChannel::Answer(uint32_t kernel_id, bool is_chosen) {
  memory_.kernels[kernel_id] = is_chosen ? Memory::Answer::kGranted : Memory::Answer::kRefused;
}

size_t TraceChannel::TakeChunks(absl::FunctionRef<void(const rocprofd_shader_data_t&)> visit) {
  static thread_local Memory::Chunk copy;
  const uint64_t waiting = memory_.chunks_written - chunks_taken_;
  if (!granted_ || waiting > Memory::kChunks) return 0;
  for (uint64_t i = 0; i < waiting; ++i) {
    const Memory::Chunk& chunk_untrusted = memory_.chunks[chunks_taken_ % Memory::kChunks];
    std::memcpy(&copy.record, &chunk_untrusted.record, sizeof copy.record);
    rocprofd_record_t& header = copy.record.record;
    header.size = sizeof copy.record;
    header.kind = ROCPROFD_KIND_SHADER_DATA;
    header.data_size = std::min(header.data_size, Memory::kChunkBytes);
    copy.record.gpu_id = gpu_id_;
    std::memcpy(copy.bytes, chunk_untrusted.bytes, header.data_size);
    memory_.chunks_taken = ++chunks_taken_;
    visit(copy.record);
  }
  return waiting;
}

std::string TraceChannel::error() const {
  char text[sizeof memory_.error];
  std::memcpy(text, memory_.error, sizeof text);
  return ValidUtf8(abi::GetText(text));
}

}  // namespace rocprofd::daemon
