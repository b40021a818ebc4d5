// The files that ROCprof Compute Viewer opens: raw streams, and a decoded folder for each trace.

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "capture/code_images.h"
#include "client/export/exporters.h"
#include "client/export/output_file.h"
#include "client/export/viewer_folder.h"
#include "client/thread_trace/captured_streams.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::exporters {
namespace {

// How the code objects' names begin, by process key and gpu_id.
using TracedGpus = std::map<std::pair<uint64_t, uint32_t>, std::string>;

// The architecture becomes part of a path, and a capture may come from anyone.
std::string ArchitectureOf(const v1::Gpu& gpu) {
  const std::string& name = gpu.architecture();
  return !name.empty() && std::ranges::all_of(name, absl::ascii_isalnum) ? name : "gfx";
}

class StreamFile final : public thread_trace::StreamReader {
 public:
  explicit StreamFile(std::string path) : file_(std::move(path)) {}

  absl::Status Append(std::string_view bytes) override {
    file_.Append(bytes);
    return file_.Commit();
  }
  absl::Status Finish(std::optional<rocprofd_trace_status_t>) override { return file_.Close(); }

 private:
  OutputFile file_;
};

absl::Status WriteCodeObject(const capture::CodeImages& images, uint64_t content_id,
                             const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, images.Bytes(content_id));
  OutputFile file(path);
  file.Append(bytes);
  return file.Close();
}

// Writes each code object under the id that the streams' markers give it. Returns how many the
// capture lacks.
absl::StatusOr<uint64_t> WriteCodeObjects(CaptureView& view, const TracedGpus& traced,
                                          const std::string& directory) {
  capture::CaptureReader& reader = view.reader();
  ASSIGN_OR_RETURN(const auto images, capture::CodeImages::Read(reader));
  // Code that never ran is not in the capture either, and no stream refers to it.
  std::set<uint64_t> lacking_code;
  for (const v1::ProcessAccount& account : reader.session().completeness().processes()) {
    if (std::ranges::count(account.gaps(), v1::GAP_CODE_MISSING) != 0)
      lacking_code.insert(account.process().key());
  }
  uint64_t missing = 0;
  auto write_code = [&](const capture::ProcessCatalog& catalog,
                        const rocprofd_code_object_t& code) {
    const uint64_t key = catalog.process().key();
    const auto prefix = traced.find({key, code.gpu_id});
    if (prefix == traced.end() || code.record.operation != ROCPROFD_CREATED)
      return absl::OkStatus();
    const uint64_t content_id = images.ContentOf(key, code.code_object_id);
    missing += content_id == 0 && lacking_code.contains(key);
    if (content_id == 0) return absl::OkStatus();
    return WriteCodeObject(
        images, content_id,
        fmt::format("{}/{}_code_object_id_{}.out", directory, prefix->second, code.code_object_id));
  };
  RETURN_IF_ERROR(view.ForEachCodeObject(write_code));
  return missing;
}

// Writes the decoded folders, and returns the ways in which they are incomplete.
absl::StatusOr<std::vector<std::string>> WriteDecoded(CaptureView& view,
                                                      const thread_trace::Decoder& library,
                                                      const std::string& directory) {
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  std::map<std::string, std::unique_ptr<ViewerFolder>> folders;
  auto folder_of = [&](const thread_trace::DecodedStream& stream) -> absl::StatusOr<ViewerFolder*> {
    const rocprofd_shader_data_t& first = stream.first();
    const std::string name =
        fmt::format("ui_output_agent_{}_dispatch_{}_pid_{}",
                    view.GpuOf(stream.process(), first.gpu_id).gpu_id(),
                    thread_trace::TraceNumberOf(first), stream.process().label);
    std::unique_ptr<ViewerFolder>& folder = folders[name];
    if (folder == nullptr) {
      ASSIGN_OR_RETURN(folder, ViewerFolder::Make(directory, name, *symbolizer));
    }
    return folder.get();
  };
  auto add_wave = [&](thread_trace::DecodedStream& stream,
                      const thread_trace::decoder::Wave& wave) -> absl::Status {
    ASSIGN_OR_RETURN(ViewerFolder* const folder, folder_of(stream));
    return folder->AddWave(stream, wave);
  };
  auto add_events = [&](thread_trace::DecodedStream& stream,
                        const thread_trace::StreamEvents& events) -> absl::Status {
    ASSIGN_OR_RETURN(ViewerFolder* const folder, folder_of(stream));
    return folder->AddEvents(stream, events);
  };
  ASSIGN_OR_RETURN(std::vector<std::string> problems,
                   DecodeStreams(view, library, *symbolizer, {add_wave, add_events}));
  const v1::Session& session = view.reader().session();
  analysis::SourceFiles sources(session, {});
  for (const auto& [name, folder] : folders)
    RETURN_IF_ERROR(folder->Finish(thread_trace::CounterNames(session), sources));
  // The symbolizer's warnings may explain the problems, as when no disassembler knows the GPU.
  if (!problems.empty())
    problems.insert(problems.end(), symbolizer->warnings().begin(), symbolizer->warnings().end());
  return problems;
}

}  // namespace

absl::Status WriteAtt(CaptureView& view, const std::string& directory) {
  if (view.reader().record_count(ROCPROFD_KIND_SHADER_DATA) == 0) {
    return absl::NotFoundError("the capture has no thread trace; record one with --att");
  }
  TracedGpus traced;
  RETURN_IF_ERROR(thread_trace::ReadStreams(
      view, nullptr, [&](const Process& process, const rocprofd_shader_data_t& first) {
        const v1::Gpu& gpu = view.GpuOf(process, first.gpu_id);
        traced[{process.key, first.gpu_id}] = process.label + "_" + ArchitectureOf(gpu);
        return std::make_unique<StreamFile>(directory + "/" +
                                            thread_trace::StreamFileName(process, gpu, first));
      }));
  ASSIGN_OR_RETURN(const uint64_t missing, WriteCodeObjects(view, traced, directory));
  std::vector<std::string> problems;
  if (const auto library = thread_trace::Decoder::Load(); library.ok()) {
    ASSIGN_OR_RETURN(problems, WriteDecoded(view, *library, directory));
  }
  if (missing != 0) {
    problems.push_back(
        fmt::format("the capture lacks the bytes of {}, so their instructions cannot be shown",
                    Counted(missing, "code object")));
  }
  if (problems.empty()) return absl::OkStatus();
  return absl::DataLossError(
      fmt::format("{}; all else is in {}", absl::StrJoin(problems, "; "), directory));
}

std::string WhyAttIsRaw() {
  const absl::Status loaded = thread_trace::Decoder::Load().status();
  if (loaded.ok()) return "";
  return "wrote only raw streams, which the viewer cannot open on macOS or Windows: " +
         MessageOf(loaded);
}

}  // namespace rocprofd::exporters
