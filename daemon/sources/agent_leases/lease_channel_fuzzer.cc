// An input is what an agent writes to a lease's shared memory. Each chunk that the daemon
// takes must be one well-formed record of the offered GPU, and none may come before the grant.

#include <sys/socket.h>

#include "base/fuzzing.h"
#include "base/text.h"
#include "daemon/sources/agent_leases/lease_channel.h"

namespace rocprofd::fuzzing {
namespace {

using Memory = abi::LeaseMemory;

enum Step : uint8_t { kWriteChunk, kScribble, kGrant, kSteps };

constexpr uint32_t kGpuId = 4100;
// From the agent's first word to the end of the first chunk's record.
constexpr size_t kWordsOffset = offsetof(Memory, chunks_written);
constexpr size_t kWordsBytes = offsetof(Memory, chunks[0].bytes) - kWordsOffset;

void Write(std::string_view step, daemon::LeaseChannel& channel) {
  auto& memory = const_cast<Memory&>(channel.memory_untrusted());
  const int what = Take<uint8_t>(step) % kSteps;
  if (what == kGrant) channel.Grant();
  if (what == kWriteChunk) {
    Memory::Chunk& chunk = memory.chunks[memory.chunks_written++ % Memory::kChunks];
    step.copy(reinterpret_cast<char*>(&chunk), sizeof chunk);
  }
  if (what == kScribble) {
    const size_t at = Take<uint16_t>(step) % kWordsBytes;
    step.copy(reinterpret_cast<char*>(&memory) + kWordsOffset + at, kWordsBytes - at);
  }
}

void Read(daemon::LeaseChannel& channel) {
  if (const std::optional<uint32_t> kernel_id = channel.Question()) {
    channel.Answer(*kernel_id, true);
    Check(!channel.Question());
  }
  const size_t taken = channel.TakeChunks([&](const Memory::Chunk& whole) {
    const rocprofd_shader_data_t& chunk = whole.record;
    Check(channel.granted() && chunk.gpu_id == kGpuId);
    Check(chunk.record.kind == ROCPROFD_KIND_SHADER_DATA && chunk.record.size == sizeof chunk);
    Check(abi::TotalSize(chunk.record) <= sizeof(Memory::Chunk));
  });
  Check(taken <= Memory::kChunks);
  Check(channel.TakeChunks([](const Memory::Chunk&) {}) == 0);
  Check(ValidUtf8(channel.error()) == channel.error());
}

}  // namespace

std::vector<std::string> Seeds() {
  const rocprofd_shader_data_t chunk{.record = {.size = sizeof chunk, .data_size = 6}};
  auto scribble = [](size_t offset) { return BytesOf(kScribble, uint16_t(offset - kWordsOffset)); };
  return {Joined({scribble(offsetof(Memory, phase)) + BytesOf(Memory::Phase::kWanted, 7),
                  BytesOf(kGrant), BytesOf(kWriteChunk, chunk) + "tokens",
                  scribble(offsetof(Memory, error)) + "no memory"})};
}

void Run(std::string_view input) {
  int ends[2];
  Check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
  const UniqueFd daemons(ends[0]), agents(ends[1]);
  const auto channel = daemon::LeaseChannel::Offer(daemons.get(), {{.gpu_id = kGpuId}});
  Check(channel.status());
  for (const std::string_view step : Parts(input)) {
    Write(step, **channel);
    Read(**channel);
  }
}

}  // namespace rocprofd::fuzzing
