#include "client/thread_trace/inspection.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "capture/block.h"
#include "client/thread_trace/captured_streams.h"

namespace rocprofd::thread_trace {
namespace {

constexpr size_t kReadBytes = 1 << 20;

class SummaryReader final : public StreamReader {
 public:
  SummaryReader(std::string name, InspectedStream::Origin origin, Inspection& inspection)
      : name_(std::move(name)), origin_(std::move(origin)), inspection_(inspection) {}

  absl::Status Append(std::string_view bytes) override {
    summarizer_.Feed(bytes);
    return absl::OkStatus();
  }

  absl::Status Finish(std::optional<rocprofd_trace_status_t> status) override {
    StreamSummary summary = summarizer_.Finish();
    origin_.status = status.value_or(ROCPROFD_TRACE_WHOLE);
    if (!status && !summary.cut_offset) summary.cut_offset = summary.bytes;
    inspection_.push_back({std::move(name_), std::move(origin_), std::move(summary)});
    return absl::OkStatus();
  }

 private:
  std::string name_;
  InspectedStream::Origin origin_;
  Inspection& inspection_;
  StreamSummarizer summarizer_;
};

absl::StatusOr<Inspection> InspectFile(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(path, O_RDONLY | O_NONBLOCK));
  StreamSummarizer summarizer;
  std::string bytes(kReadBytes, '\0');
  for (uint64_t position = 0;; position += bytes.size()) {
    const absl::StatusOr<size_t> size = ReadAt(file.get(), position, bytes);
    RETURN_IF_ERROR(WithContext(size.status(), path));
    const std::string_view piece(bytes.data(), *size);
    if (position == 0 && piece.starts_with(capture::FileHeader().substr(0, 6))) {
      ASSIGN_OR_RETURN(const auto view, analysis::CaptureView::Open(path));
      ASSIGN_OR_RETURN(Inspection inspection, InspectCapture(*view));
      if (!inspection.empty()) return inspection;
      return absl::NotFoundError(path + " has no thread trace; record one with --att");
    }
    summarizer.Feed(piece);
    if (piece.size() < bytes.size()) break;
  }
  StreamSummary summary = summarizer.Finish();
  if (summary.format == Format::kUnknown) {
    return absl::FailedPreconditionError(fmt::format(
        "{} is neither a capture nor a thread trace: {}", path,
        summary.bytes < sizeof(uint64_t)
            ? fmt::format("it ends at offset {}, within the 8 bytes of a header", summary.bytes)
            : "it does not begin with the header of one"));
  }
  return Inspection{{.name = path, .summary = std::move(summary)}};
}

}  // namespace

std::string_view InspectedStream::Status() const {
  constexpr std::string_view kNames[] = {"whole", "buffer_full", "memory_fault", "cut_short",
                                         "not_alone"};
  if (origin && origin->status != ROCPROFD_TRACE_WHOLE) return kNames[origin->status];
  if (summary.cut_offset) return "cut";
  if (summary.format != Format::kGfx9) return "unreadable";
  return summary.lost_packets != 0 ? "lost_packets" : "whole";
}

std::string InspectedStream::Problem() const {
  const std::string_view status = Status();
  if (status == "buffer_full") {
    return "filled its buffer, and the rest was not recorded; raise --att-buffer-size, or trace "
           "fewer engines or SIMDs";
  }
  if (status == "memory_fault") {
    return "had a memory fault in the trace hardware, so parts are missing; check dmesg, and trace "
           "again";
  }
  if (status == "cut_short") return "was stopped before its kernel ended; trace for longer";
  if (status == "not_alone") return "may hold the waves of a kernel that could not be held back";
  if (summary.cut_offset) {
    return fmt::format("is cut: its last whole token ends at offset {}, of {}", *summary.cut_offset,
                       Counted(summary.bytes, "byte"));
  }
  if (summary.format != Format::kGfx9) {
    return fmt::format(
        "is {}, and rocprofctl cannot read it; open it in ROCprof Compute Viewer",
        summary.format == Format::kRdna ? "an RDNA stream" : "in no format that we know");
  }
  if (summary.lost_packets == 0) return "";
  return fmt::format("lost packets {}; trace fewer SIMDs or counters",
                     Counted(summary.lost_packets, "time"));
}

std::vector<std::pair<std::string, analysis::Moments>> InspectedStream::Counters() const {
  std::vector<std::pair<std::string, analysis::Moments>> counters;
  for (size_t i = 0; i < summary.counters.size(); ++i) {
    const analysis::Moments& samples = summary.counters[i];
    if (samples.count() == 0 || (origin && i >= origin->counter_names.size())) continue;
    counters.emplace_back(origin ? origin->counter_names[i] : fmt::format("counter {}", i),
                          samples);
  }
  return counters;
}

TokenCounts TokensOfAll(const Inspection& inspection) {
  TokenCounts all;
  for (const InspectedStream& stream : inspection) {
    for (size_t type = 0; type < kTokenTypes; ++type)
      all.tokens[type] += stream.summary.tokens[type];
    all.lost_packets += stream.summary.lost_packets;
  }
  return all;
}

std::vector<std::string> CounterNames(const v1::Session& session) {
  std::vector<std::string> names;
  for (const auto& counter : session.config().trace().thread_trace().counters()) {
    names.push_back(counter.has_name() ? counter.name() : fmt::format("SQ event {}", counter.id()));
  }
  return names;
}

absl::StatusOr<Inspection> InspectCapture(analysis::CaptureView& view) {
  Inspection inspection;
  const std::vector<std::string> counter_names = CounterNames(view.reader().session());
  RETURN_IF_ERROR(ReadStreams(
      view, nullptr, [&](const analysis::Process& process, const rocprofd_shader_data_t& first) {
        const v1::Gpu& gpu = view.GpuOf(process, first.gpu_id);
        InspectedStream::Origin origin{.pid = process.info().pid(),
                                       .gpu_index = gpu.index(),
                                       .shader_engine = first.shader_engine,
                                       .dispatch_id = first.dispatch_id,
                                       .kernel = std::string(process.catalog->NameOf(first.record)),
                                       .counter_names = counter_names};
        return std::make_unique<SummaryReader>(StreamFileName(process, gpu, first),
                                               std::move(origin), inspection);
      }));
  return inspection;
}

absl::StatusOr<Inspection> InspectPath(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_directory(path, absent))
    return InspectFile(path);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(path));
  Inspection all;
  for (const std::string& name : names) {
    if (!name.ends_with(".att")) continue;
    ASSIGN_OR_RETURN(Inspection one, InspectFile(std::filesystem::path(path) / name));
    std::ranges::move(one, std::back_inserter(all));
  }
  if (all.empty()) return absl::NotFoundError(path + " has no .att file");
  return all;
}

std::string StreamFileName(const analysis::Process& process, const v1::Gpu& gpu,
                           const rocprofd_shader_data_t& chunk) {
  return fmt::format("{}_{}_shader_engine_{}_{}.att", process.label, gpu.gpu_id(),
                     chunk.shader_engine, TraceNumberOf(chunk));
}

}  // namespace rocprofd::thread_trace
