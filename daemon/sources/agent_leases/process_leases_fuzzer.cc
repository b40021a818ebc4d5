// An input is an agent's writes to a lease's shared memory, between the daemon's polls.
// Whatever those are, the session gets chunks only of a GPU that was granted, and as many as it
// counts; and the GPU stays held until the agent says that it has ended, or the lease expires.

#include <sys/mman.h>

#include <algorithm>

#include "base/fuzzing.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/process/test_node.h"
#include "daemon/sources/agent_leases/process_leases.h"
#include "daemon/storage/fuzzing.h"

namespace rocprofd::fuzzing {
namespace {

using daemon::BlockLog;
using Memory = abi::LeaseMemory;

enum Step : uint8_t { kSetFields, kSetChunk, kSetAnywhere, kPoll, kRequestEnd, kGiveUp, kSteps };
// What a poll says to an agent that wants the GPU.
enum Reply : uint8_t { kGrant, kRefuse, kFail, kReplies };

constexpr uint32_t kGpuId = 4100;
constexpr uint64_t kExpiryNs = kDay;
constexpr size_t kMaxSteps = 32;  // A poll can take 4 MB.

v1::SessionConfig Config() {
  v1::SessionConfig config;
  v1::BufferConfig& buffer = *config.add_buffers();
  buffer.set_size_bytes(16 * kMB);
  buffer.set_policy(v1::POLICY_DISCARD);
  buffer.add_kinds(v1::KIND_SHADER_DATA);
  return config;
}

// One session's trace of one process.
class Trace {
 public:
  explicit Trace(BlockLog& log) : store_(Config(), log, disk_) {
    Check(holders_.Recover());
    daemon::Process& process = node_.Connect(agent_);
    recording_.emplace(context_, process.Describe(), daemon::Tenant());
    recording_->Follow(process, /*is_new=*/true);
    process_.emplace(*recording_, holders_,
                     [](daemon::Recording& recording, const Memory::Chunk& chunk) {
                       recording.Add(chunk.record.record);
                     });
    process_->Offer({{.gpu_id = kGpuId}});
    agent_.Receive();
    memory_ = static_cast<Memory*>(mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED,
                                        agent_.lease_memory(), 0));
    Check(memory_ != MAP_FAILED);
  }
  ~Trace() { munmap(memory_, sizeof(Memory)); }

  void Play(std::string_view step) {
    const int what = Take<uint8_t>(step) % kSteps;
    if (what == kSetFields) Write(offsetof(Memory, chunks_written), step);
    if (what == kSetChunk) {
      const size_t chunk = Take<uint8_t>(step) % Memory::kChunks;
      Write(offsetof(Memory, chunks) + chunk * sizeof(Memory::Chunk), step);
    }
    if (what == kSetAnywhere) {
      const size_t offset = Take<uint32_t>(step) % sizeof(Memory);
      Write(offset, step);
    }
    if (what == kPoll) Poll(Take<uint8_t>(step) % kReplies);
    if (what == kRequestEnd) process_->RequestEnd();
    if (what == kGiveUp) process_->Close();
    has_said_ended_ |= memory_->phase == Memory::Phase::kEnded;
    if (granted_ && !has_said_ended_) Check(holders_.IsHeld(kGpuId));
  }

  // Returns how many chunks were delivered.
  uint64_t End() {
    process_->Close();
    holders_.ReleaseOrphans(kExpiryNs);
    Check(!holders_.IsHeld(kGpuId) && leases_.List().empty());
    Check(ValidUtf8(process_->Describe().error) == process_->Describe().error);

    recording_->Finish();
    store_.buffers()[0].Publish();
    uint64_t delivered = 0, dropped = 0;
    const v1::ProcessAccount account = recording_->Describe();
    for (const v1::KindCount& count : account.counts()) {
      delivered += count.delivered();
      dropped += count.dropped();
    }
    // Closing takes the last ones.
    Check(delivered + dropped >= polled_ && delivered + dropped <= polled_ + Memory::kChunks);
    Check(granted_ || delivered + dropped == 0);
    return delivered;
  }

 private:
  void Write(size_t offset, std::string_view bytes) {
    bytes.copy(reinterpret_cast<char*>(memory_) + offset, sizeof(Memory) - offset);
  }

  void Poll(int reply) {
    using Loan = daemon::ProcessLeases::Loan;
    auto lend = [&](uint32_t gpu_id, const daemon::Process&) -> absl::StatusOr<Loan> {
      Check(gpu_id == kGpuId && !granted_);
      if (reply == kFail) return absl::ResourceExhaustedError("there is no room");
      if (reply == kRefuse) return Loan::kRefused;
      Check(holders_.Add(gpu_id, {.expiry_ns = kExpiryNs}));
      granted_ = true;
      return Loan::kGranted;
    };
    polled_ += process_->Poll(/*has_room=*/true, lend);
  }

  daemon::TestNode node_{{.state_dir = ScratchDirectory(), .ring_bytes = abi::kMinBudgetBytes}};
  daemon::GpuLeases leases_;
  daemon::LeaseHolders holders_{node_.services, leases_, node_.processes};
  daemon::Ledger::Charge disk_{node_.services.ledger, {}, daemon::Resource::kDisk};
  daemon::SessionStore store_;
  daemon::RecordingContext context_{node_.services.loop, {}, {}, {}, store_, [] {}};
  daemon::TestAgent agent_;
  std::optional<daemon::Recording> recording_;
  std::optional<daemon::ProcessLeases> process_;

  Memory* memory_ = nullptr;
  bool granted_ = false;
  bool has_said_ended_ = false;
  uint64_t polled_ = 0;
};

void CheckChunk(const rocprofd_record_t& record) {
  Check(record.kind == ROCPROFD_KIND_SHADER_DATA && record.data_size <= Memory::kChunkBytes);
  Check(abi::As<rocprofd_shader_data_t>(record).gpu_id == kGpuId);
}

// The agent's fields, in their order. It asks about one kernel, and has begun one trace.
std::string Saying(Memory::Phase phase, uint64_t chunks_written, uint32_t traces = 0) {
  return BytesOf(kSetFields, chunks_written, phase, uint32_t{8}, uint32_t{1}, traces, uint64_t{0});
}

std::string Chunk(uint8_t number, uint16_t status) {
  const rocprofd_shader_data_t chunk{.record = {.data_size = 5, .status = status}, .is_last = 1};
  return BytesOf(kSetChunk, number, chunk) + "waves";
}

}  // namespace

std::vector<std::string> Seeds() {
  using enum Memory::Phase;
  const std::string wanting = Saying(kWanted, 0), grant = BytesOf(kPoll, kGrant);
  return {Joined({wanting, BytesOf(kPoll, kRefuse), grant, Chunk(0, ROCPROFD_TRACE_WHOLE),
                  Saying(kWanted, 1), grant, Chunk(1, ROCPROFD_TRACE_BUFFER_FULL),
                  BytesOf(kRequestEnd), Saying(kEnded, 2, 1) + "it has no VRAM", grant}),
          Joined({wanting, grant, Saying(kWanted, Memory::kChunks), grant,
                  BytesOf(kSetAnywhere, uint32_t{0}, uint64_t{3}), Saying(kWanted, 20),
                  BytesOf(kGiveUp)})};
}

void Run(std::string_view input) {
  const std::shared_ptr<BlockLog> log = LogInMemory();
  std::vector<std::string_view> steps = Parts(input);
  steps.resize(std::min(steps.size(), kMaxSteps));
  Trace trace(*log);
  for (const std::string_view step : steps) trace.Play(step);
  const uint64_t delivered = trace.End();
  Check(CountEvents(log, CheckChunk) == delivered);
}

}  // namespace rocprofd::fuzzing
