// PC samples in pprof's format. A mapping is a code object, a location an instruction, and a
// function a kernel's part in one source file. The field numbers are those of pprof's
// profile.proto.

#include <zlib.h>

#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "client/export/exporters.h"
#include "client/export/proto_writer.h"
#include "client/pc_sampling/samples.h"

namespace rocprofd::exporters {
namespace {

using analysis::Location;

enum ProfileField {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kDurationNanos = 10
};
enum ValueTypeField { kType = 1, kUnit = 2 };
enum SampleField { kLocationId = 1, kValue = 2, kLabel = 3 };
enum LabelField { kKey = 1, kText = 2 };
enum MappingField {
  kMemoryLimit = 3,
  kMappedFile = 5,
  kHasFunctions = 7,
  kHasFiles = 8,
  kHasLines = 9
};
enum LocationField { kMappingId = 2, kAddress = 3, kLine = 4 };
enum LineField { kFunctionId = 1, kLineNumber = 2 };
enum FunctionField { kName = 2, kSystemName = 3, kSourceFile = 4 };
constexpr uint32_t kId = 1;  // Of a mapping, a location or a function.

class Profile {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string>>;

  explicit Profile(const v1::Session& session) {
    String("");
    writer_.Varint(kTimeNanos, session.started().unix_ns());
    if (session.has_stopped()) {
      writer_.Varint(kDurationNanos,
                     session.stopped().boottime_ns() - session.started().boottime_ns());
    }
    const auto type = writer_.Message(kSampleType);
    writer_.Varint(kType, String("samples"));
    writer_.Varint(kUnit, String("count"));
  }

  void Add(const Location& location, const Labels& labels, uint64_t count) {
    const uint64_t location_id = LocationId(location);
    const auto sample = writer_.Message(kSample);
    writer_.Varint(kLocationId, location_id);
    writer_.Varint(kValue, count);
    for (const auto& [key, text] : labels) {
      const auto label = writer_.Message(kLabel);
      writer_.Varint(kKey, String(key));
      writer_.Varint(kText, String(text));
    }
  }

  std::string_view Finish() {
    for (const std::string* text : strings_) writer_.String(kString, *text);
    return {buffer_.data(), buffer_.size()};
  }

 private:
  uint64_t String(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(Printable(text), strings_.size());
    if (is_new) strings_.push_back(&entry->first);
    return entry->second;
  }

  uint64_t MappingId(const std::string& code_object) {
    const auto [entry, is_new] = mappings_.try_emplace(code_object, mappings_.size() + 1);
    if (!is_new) return entry->second;
    const auto mapping = writer_.Message(kMapping);
    writer_.Varint(kId, entry->second);
    writer_.Varint(kMemoryLimit, INT64_MAX);
    writer_.Varint(kMappedFile, String(code_object));
    for (const uint32_t known : {kHasFunctions, kHasFiles, kHasLines}) writer_.Varint(known, 1);
    return entry->second;
  }

  uint64_t FunctionId(const Location& location) {
    const auto [entry, is_new] =
        functions_.try_emplace({location.function, location.file}, functions_.size() + 1);
    if (!is_new) return entry->second;
    const auto function = writer_.Message(kFunction);
    writer_.Varint(kId, entry->second);
    writer_.Varint(kName, String(location.function->name()));
    writer_.Varint(kSystemName, String(location.function->mangled_name()));
    writer_.Varint(kSourceFile, String(location.file));
    return entry->second;
  }

  uint64_t LocationId(const Location& location) {
    const auto [entry, is_new] = locations_.try_emplace(&location, locations_.size() + 1);
    if (!is_new) return entry->second;
    const uint64_t mapping_id = MappingId(location.code_object);
    const uint64_t function_id = FunctionId(location);
    const auto message = writer_.Message(kLocation);
    writer_.Varint(kId, entry->second);
    writer_.Varint(kMappingId, mapping_id);
    writer_.Varint(kAddress, location.address);
    const auto line = writer_.Message(kLine);
    writer_.Varint(kFunctionId, function_id);
    writer_.Varint(kLineNumber, location.line);
    return entry->second;
  }

  fmt::memory_buffer buffer_;
  ProtoWriter writer_{buffer_};
  std::map<std::string, uint64_t> string_ids_;
  std::vector<const std::string*> strings_;
  std::map<std::string, uint64_t> mappings_;
  std::map<std::pair<const capture::Kernel*, std::string>, uint64_t> functions_;
  std::map<const Location*, uint64_t> locations_;
};

absl::Status WriteGzipped(const output::StagedFile& staged, std::string_view bytes) {
  const std::string& path = staged.name();
  gzFile file = gzdopen(dup(staged.fd()), "wb");
  if (file == nullptr) return ErrnoStatus("cannot write " + path);
  const bool written = gzfwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  return gzclose(file) == Z_OK && written ? absl::OkStatus() : ErrnoStatus("cannot write " + path);
}

}  // namespace

absl::Status WritePprof(analysis::CaptureView& view, const output::StagedFile& staged) {
  if (!view.reader().session().has_pc_sampling()) {
    return absl::FailedPreconditionError(
        "pprof shows PC samples, and this capture has none; record it with --pc-sampling");
  }
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  using Key = std::tuple<const Location*, const analysis::Process*, uint32_t, std::string_view>;
  std::map<Key, uint64_t> counts;
  std::vector<Key> in_order;  // The pointers' own order differs from run to run.
  RETURN_IF_ERROR(ForEachSample(view, *symbolizer, [&](const analysis::Sample& sample) {
    const Key key = {&sample.location, &sample.process, sample.record.gpu_id,
                     sample.is_stochastic() ? analysis::StallReasonOf(sample.record) : ""};
    if (++counts[key] == 1) in_order.push_back(key);
    return absl::OkStatus();
  }));
  Profile profile(view.reader().session());
  for (const Key& key : in_order) {
    const auto& [location, process, gpu_id, stall] = key;
    Profile::Labels labels = {{"pid", process->label},
                              {"gpu", std::to_string(view.GpuOf(*process, gpu_id).index())}};
    if (!location->instruction.empty()) labels.emplace_back("instruction", location->instruction);
    if (!stall.empty()) labels.emplace_back("stall_reason", stall);
    profile.Add(*location, labels, counts[key]);
  }
  return WriteGzipped(staged, profile.Finish());
}

}  // namespace rocprofd::exporters
