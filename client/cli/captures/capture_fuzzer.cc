// An input chooses one of the commands that read captures, and goes on with the blocks of one.
// Their sizes and checksums are filled in here, or no mutation would get past them.

#include <xxhash.h>

#include <filesystem>

#include "base/files.h"
#include "base/fuzzing.h"
#include "capture/block.h"
#include "capture/code_images.h"
#include "capture/test_records.h"
#include "client/cli/captures/annotate.h"
#include "client/cli/captures/att_inspect.h"
#include "client/cli/captures/capture_actions.h"
#include "counters/blocks.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::fuzzing {
namespace {

// Precedes a block's payload.
struct Head {
  enum Form : uint8_t { kPayload, kRecordsToEncode, kUnframed, kForms };

  uint8_t form;
  uint8_t process_key;
  uint16_t type;
  uint16_t record_count;
};

// A few bytes can stand for 65,536 records, which would take longer and find no more than a few do.
constexpr uint32_t kMaxRecords = 64;

std::string BlockOf(std::string_view part) {
  static capture::ColumnEncoder encoder;
  const Head head = Take<Head>(part);
  const capture::Schema* schema = capture::FindSchema(head.type);
  const int form = head.form % Head::kForms;
  if (form == Head::kUnframed) return std::string(part);
  if (form == Head::kRecordsToEncode && schema != nullptr) {
    return capture::MakeRecordBlock(encoder, *schema, head.process_key,
                                    capture::RecordsIn(*schema, part));
  }
  const capture::BlockHeader header{.magic = {'R', 'B', 'L', 'K'},
                                    .type = head.type,
                                    .payload_size = static_cast<uint32_t>(part.size()),
                                    .record_count = head.record_count % kMaxRecords,
                                    .process_key = head.process_key,
                                    .payload_checksum = XXH3_64bits(part.data(), part.size())};
  std::string block = BytesOf(header).append(part);
  capture::SetOffset(block, 0);  // For the header's checksum.
  return block;
}

std::string PartOf(uint16_t type, uint8_t process_key,
                   const google::protobuf::MessageLite& message) {
  return BytesOf(Head{Head::kPayload, process_key, type}) + message.SerializeAsString();
}

// One counter of two values, and the metrics that make it a roofline.
void AddCounts(v1::CounterPlan& plan, std::vector<std::string>& parts) {
  plan.add_gpu_ids(1);
  plan.add_groups()->add_counters(0);
  v1::CounterDefinition& counter = *plan.add_definitions();
  counter.set_name("A");
  for (const std::string_view name : counters::kDimensions) {
    v1::CounterDimension& dimension = *counter.add_dimensions();
    dimension.set_name(std::string(name));
    dimension.set_extent(name == "XCC" ? 2 : 1);
  }
  for (const char* name : {"FLOPS", "HBM_BYTES"}) {
    plan.add_names(name);
    v1::CounterDefinition& metric = *plan.add_definitions();
    metric.set_name(name);
    metric.set_formula("64*reduce(A,max)");
  }
  for (const uint16_t kind : {ROCPROFD_KIND_DISPATCH_COUNTS, ROCPROFD_KIND_DEVICE_COUNTS}) {
    const std::string data = BytesOf<uint64_t, uint64_t>(3, 4) + "A";
    capture::RecordList records;
    rocprofd_record_t& record = records.AppendBlank(kind, sizeof(rocprofd_counts_t), data.size());
    record.start_ns = 1'000'000;
    record.end_ns = 2'000'000;
    auto& counts = reinterpret_cast<rocprofd_counts_t&>(record);
    counts.dispatch_id = counts.gpu_id = counts.instances = counts.engines = 1;
    counts.xccs = 2;
    data.copy(reinterpret_cast<char*>(&counts + 1), data.size());
    parts.push_back(BytesOf(Head{Head::kRecordsToEncode, 1, kind}).append(BytesIn(records)));
  }
}

std::string SampleCapture() {
  v1::CaptureStart start;
  v1::Gpu& gpu = *start.mutable_node()->add_gpus();
  gpu.set_gpu_id(1);
  gpu.set_architecture("gfx90a");
  gpu.set_compute_units(104);
  (*gpu.mutable_properties())["max_engine_clk_fcompute"] = 1700;
  v1::Session& session = *start.mutable_session();
  session.mutable_pc_sampling()->mutable_setting()->set_interval(100);
  session.mutable_config()->mutable_trace()->mutable_thread_trace()->add_counters()->set_id(4);
  std::vector<std::string> parts = {PartOf(capture::kStartBlock, 0, start)};

  for (const uint8_t key : {1, 2}) {
    v1::ProcessAccount& account = *session.mutable_completeness()->add_processes();
    v1::Process& process = *account.mutable_process();
    process.set_key(key);
    process.set_pid(key);
    process.set_rank(key);
    process.add_gpu_ids(1);
    process.add_command("train");
    account.add_counts()->set_kind(v1::KIND_KERNEL_DISPATCH);
    account.add_gaps(v1::GAP_JOINED_LATE);
    parts.push_back(PartOf(capture::kProcessBlock, key, process));
  }
  capture::ColumnEncoder encoder;
  for (const capture::Schema& schema : capture::AllSchemas()) {
    const capture::RecordList records = capture::SampleRecords(schema, 1'000'000);
    const auto type = static_cast<uint16_t>(schema.kind);
    parts.push_back(BytesOf(Head{Head::kRecordsToEncode, 1, type}).append(BytesIn(records)));
    if (schema.kind != ROCPROFD_KIND_KERNEL_DISPATCH) continue;
    encoder.Encode(schema, records, parts.emplace_back(BytesOf(Head{Head::kPayload, 2, type, 2})));
  }
  AddCounts(*session.mutable_counting()->add_plans(), parts);
  v1::CodePiece code;
  code.set_code_object_id(1);
  code.set_content_id(1);
  code.set_size(64);
  code.set_zstd(capture::CompressCodePiece("\177ELF\2\1\1" + std::string(57, '\0')));
  parts.push_back(PartOf(capture::kCodePieceBlock, 1, code));
  session.add_buffers()->set_held(18);
  parts.push_back(PartOf(capture::kEndBlock, 0, session));
  return Joined(parts);
}

enum Command : uint8_t {
  kReport,
  kReportRanks,
  kDiff,
  kAnnotate,
  kListing,
  kInspect,
  kFirstExport
};

size_t CommandCount() { return kFirstExport + cli::ExportFormats().size(); }

cli::Outcome RunCommand(size_t command, const std::string& path, const cli::Globals& globals) {
  switch (command) {
    case kReport:
      return cli::RunReport({.path = path}, globals);
    case kReportRanks:
      return cli::RunReport(
          {.path = path, .filter = {.from_ns = 200}, .by = {"rank", "step", "shape", "stream"}},
          globals);
    case kDiff:
      return cli::RunDiff({path, path, {}, 5}, globals);
    case kAnnotate:
      return cli::RunAnnotate({.path = path}, globals);
    case kListing:
      return cli::RunAnnotate({.path = path, .listing = true}, globals);
    case kInspect:
      return cli::RunAttInspect({path}, globals);
    default:
      return cli::RunExport({path, {}, cli::ExportFormats()[command - kFirstExport], path + ".out"},
                            globals);
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds(CommandCount());
  for (size_t command = 0; command < seeds.size(); ++command) {
    seeds[command] = BytesOf<uint8_t>(command) + SampleCapture();
  }
  return seeds;
}

void Run(std::string_view input) {
  const size_t command = Take<uint8_t>(input) % CommandCount();
  std::string file = capture::FileHeader();
  for (const std::string_view part : Parts(input)) file += BlockOf(part);
  const std::string path = ScratchDirectory() + "/fuzzed.rocap";
  Check(ReplaceFile(path, file));
  std::filesystem::remove_all(path + ".out");  // An export would not replace another format's.
  if (RunCommand(command, path, {}).ok() && command < kFirstExport) {
    Check(RunCommand(command, path, {.json = true}).status());
  }
}

}  // namespace rocprofd::fuzzing
