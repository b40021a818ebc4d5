// An input is a session's options, and then an agent's steps in its shared memory. Whatever those
// are, the session's blocks must decode, and hold what its account says was delivered.

#include "base/fuzzing.h"
#include "capture/test_records.h"
#include "daemon/process/test_node.h"
#include "daemon/sessions/recording.h"
#include "daemon/storage/fuzzing.h"

namespace rocprofd::fuzzing {
namespace {

using daemon::BlockLog;

enum Option : uint8_t { kRing = 1, kDiscard = 2, kFilter = 4, kTsc = 8 };
// Each is followed by the number of a ring, or of a chunk if that is beyond the rings.
enum Step : uint8_t { kWrite, kSetHead, kSetHeader, kPoll, kSeal, kSteps };
constexpr uint8_t kPlaces = abi::kRings + 3;

v1::SessionConfig ConfigOf(uint8_t options) {
  v1::SessionConfig config;
  v1::BufferConfig& buffer = *config.add_buffers();
  buffer.set_size_bytes(1024);
  for (const capture::Schema& schema : capture::AllSchemas()) {
    if (abi::IsEventKind(schema.kind)) buffer.add_kinds(static_cast<v1::Kind>(schema.kind));
  }
  buffer.set_policy(options & kRing      ? v1::POLICY_RING
                    : options & kDiscard ? v1::POLICY_DISCARD
                                         : v1::POLICY_LOSSLESS);
  if (options & kFilter) {
    config.mutable_trace()->set_kernel_include_regex("gemm");
    config.mutable_trace()->add_kernel_iterations()->set_first(2);
  }
  return config;
}

abi::Probes Everything() {
  abi::Probes probes{.kinds = capture::EventKinds(), .code_request = 1};
  for (const abi::Function& function : abi::kFunctions) probes.functions.Add(function.id);
  probes.functions_with_arguments.Add(abi::id::hipLaunchKernel);
  return probes;
}

void Drain(daemon::TestNode& node, daemon::Process& process) {
  process.CatchUp();
  node.RunUntil([&] { return process.producer() == nullptr || !process.producer()->is_behind(); });
}

void Play(std::string_view step, daemon::TestAgent& agent, daemon::TestNode& node,
          daemon::Recording& recording) {
  const int what = Take<uint8_t>(step) % kSteps;
  const uint32_t place = Take<uint8_t>(step) % kPlaces;
  if (place < abi::kRings) {
    if (what == kWrite) agent.Write(place, step);
    if (what == kSetHead) agent.header()->rings[place].head = Take<uint64_t>(step);
  } else {
    if (what == kWrite) agent.WriteChunk(place - abi::kRings, step);
    if (what == kSetHead) agent.header()->chunks[place - abi::kRings].state = Take<uint64_t>(step);
  }
  if (what == kSetHeader)
    step.copy(reinterpret_cast<char*>(agent.header()), sizeof *agent.header());
  if (what == kPoll) Drain(node, *recording.process());
  if (what == kSeal) recording.Seal(capture::kAllKinds);
}

void CheckEvent(const rocprofd_record_t& record) { Check(abi::IsEventKind(record.kind)); }

// Returns how many records were delivered.
uint64_t Record(uint8_t options, std::string_view steps, BlockLog& log) {
  static const abi::Probes probes = Everything();
  const v1::SessionConfig config = ConfigOf(options);
  daemon::TestNode node({.ring_bytes = abi::kMinBudgetBytes, .flight_recorder = {.enabled = true}},
                        {options & kTsc ? abi::Clock::kTsc : abi::Clock::kBoottime,
                         {0, 0},
                         {options & kTsc ? 3000u : 1000u, 1000}});
  daemon::Ledger::Charge disk(node.services.ledger, {}, daemon::Resource::kDisk);
  daemon::SessionStore store(config, log, disk);
  daemon::RecordingContext context{node.services.loop,
                                   {},
                                   {},
                                   daemon::KernelChoice::Compile(config.trace()).value(),
                                   store,
                                   [] {},
                                   probes};
  daemon::TestAgent agent;
  daemon::Process& process = node.Connect(agent);
  daemon::Recording recording(context, process.Describe(), {});
  recording.Follow(process, /*is_new=*/true);
  node.Sync(agent, process);

  for (const std::string_view step : Parts(steps)) Play(step, agent, node, recording);
  Drain(node, process);
  recording.Close();
  node.RunUntil([&] { return !recording.is_filtering(); });
  recording.Finish();
  store.buffers()[0].Publish();
  uint64_t delivered = 0;
  const v1::ProcessAccount account = recording.Describe();
  for (const v1::KindCount& count : account.counts()) delivered += count.delivered();
  return delivered;
}

std::string Writing(uint8_t place, std::string_view bytes) {
  return BytesOf(kWrite, place).append(bytes);
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> steps;
  for (const capture::Schema& schema : capture::AllSchemas()) {
    capture::RecordList records = capture::SampleRecords(schema, 1000, 1);
    if (schema.ends_later()) {
      records.Append(*capture::SampleRecords(schema, 2000, 1).begin()).status =
          ROCPROFD_WORK_IN_FLIGHT;
      records.Append({.size = sizeof(abi::Completion),
                      .kind = abi::kKindCompletion,
                      .operation = static_cast<uint16_t>(schema.kind),
                      .start_ns = 4000,
                      .end_ns = 5000,
                      .correlation_id = 1});
    }
    const uint8_t place = abi::IsEventKind(schema.kind) ? abi::kRings : abi::kCatalogRing;
    steps.push_back(Writing(place, capture::BytesIn(records)));
  }
  const abi::CodePiece code{
      .record = {.size = sizeof code, .kind = abi::kKindCodePiece, .data_size = 8},
      .code_object_id = 1,
      .total_bytes = 8};
  steps.push_back(Writing(abi::kCodeRing, BytesOf(code, uint64_t{0})));
  const std::string everything = Joined(steps), poll = BytesOf(kPoll);
  const std::string near_the_end = BytesOf(kSetHead, uint8_t{1}, uint64_t{abi::kRingBytes - 48});
  return {BytesOf(uint8_t{kRing | kFilter}) + everything,
          BytesOf(uint8_t{kDiscard | kTsc}) +
              Joined({near_the_end, poll, everything, poll, BytesOf(kSeal),
                      BytesOf(kSetHeader, uint8_t{0}).append(96, '\1')})};
}

void Run(std::string_view input) {
  const std::shared_ptr<BlockLog> log = LogInMemory();
  const auto options = Take<uint8_t>(input);
  const uint64_t delivered = Record(options, input, *log);
  Check(CountEvents(log, CheckEvent) + log->UsageOf(BlockLog::LaneOf(0)).evicted == delivered);
}

}  // namespace rocprofd::fuzzing
