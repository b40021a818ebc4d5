// Chrome's JSON trace format, with the categories and arguments that PyTorch's profiler writes.

#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "capture/copies.h"
#include "client/export/annotations.h"
#include "client/export/escaped_names.h"
#include "client/export/output_file.h"

namespace rocprofd::exporters {
namespace {

// Tracks that are not threads need thread ids too. Linux gives out none this high.
constexpr uint64_t kFirstSpareId = 1 << 22;

std::string Quote(std::string_view text) { return nlohmann::json(Printable(text)).dump(); }

std::string_view PyTorchCategory(const Slice& slice) {
  if (slice.role == Slice::Role::kEvent) {
    if (slice.record->kind == ROCPROFD_KIND_KERNEL_DISPATCH) return "kernel";
    if (capture::IsFill(*slice.record)) return "gpu_memset";
    if (slice.record->kind == ROCPROFD_KIND_MEMORY_COPY) return "gpu_memcpy";
    if (slice.record->kind == ROCPROFD_KIND_HIP_CALL) return "cuda_runtime";
    if (slice.record->kind == ROCPROFD_KIND_MARKER) return "user_annotation";
  }
  return CategoryOf(slice);
}

class Writer final : public TimelineWriter, private Annotations {
 public:
  Writer(CaptureView& view, OutputFile& file)
      : view_(view), file_(file), names_(view.names(), Quote) {
    // Times count from a base, since a double cannot hold Unix time to the nanosecond.
    const v1::ClockPair& clock = view.reader().node().clock();
    Print(
        R"({{"schemaVersion":1,"displayTimeUnit":"ns","baseTimeNanoseconds":{},"deviceProperties":[)",
        view.first_event_ns() + clock.unix_ns() - clock.boottime_ns());
    for (const v1::Gpu* gpu : view.gpus()) {
      Print(R"({}{{"id":{},"name":{},"numSms":{}}})", std::exchange(separator_, ","), gpu->index(),
            Quote(gpu->name()), gpu->compute_units());
    }
    file_.Append(R"(],"traceEvents":[)");
    separator_ = "\n";
  }

  void AddTrack(const Process& process, const Track& track) override {
    const bool is_process = track.type == Track::Type::kProcess;
    if (is_process) {
      streams_ = {};
      const uint64_t pid = process.info().pid();
      pid_ = process.label == std::to_string(pid) ? pid : kFirstSpareId + process.index;
    }
    thread_ids_.push_back(track.type == Track::Type::kThread ? track.thread_id
                                                             : kFirstSpareId + track.id);
    BeginEvent('M', track.id);
    Print(R"("name":"{}_name","args":{{"name":{}}}}})", is_process ? "process" : "thread",
          Quote(track.name));
  }

  void AddSlice(const Process& process, const Slice& slice) override {
    const bool is_unfinished = slice.role == Slice::Role::kUnfinished;
    BeginEvent(is_unfinished ? 'i' : 'X', slice.track);
    AddTime("ts", slice.start_ns - view_.first_event_ns());
    if (!is_unfinished) AddTime("dur", slice.end_ns - slice.start_ns);
    Print(R"("cat":"{}","name":{},"args":{{)", PyTorchCategory(slice),
          slice.role == Slice::Role::kEvent ? names_.Of(process, *slice.record)
                                            : Quote(NameForRole(process, slice)));
    Annotate(view_, process, slice, streams_, *this);
    if (slice.role == Slice::Role::kEvent && slice.record->kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      AddShape(abi::As<rocprofd_dispatch_t>(*slice.record));
    }
    file_.buffer()[file_.buffer().size() - 1] = '}';  // In place of the last argument's comma.
    file_.Append("}");
    for (const FlowId flow : slice.flows_out) AddFlow('s', flow, slice);
    if (slice.flow_in != 0) AddFlow('f', slice.flow_in, slice);
  }

  const absl::Status& Commit() override { return file_.Commit(); }

  void Finish() { file_.Append("\n]}\n"); }

 private:
  template <typename... Values>
  void Print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(fmt::appender(file_.buffer()), format, std::forward<Values>(values)...);
  }

  void BeginEvent(char phase, TrackId track) {
    Print(R"({}{{"ph":"{}","pid":{},"tid":{},)", std::exchange(separator_, ",\n"), phase, pid_,
          thread_ids_[track - 1]);
  }

  void AddTime(std::string_view name, uint64_t ns) {
    Print(R"("{}":{}.{:03},)", name, ns / kMicrosecond, ns % kMicrosecond);
  }

  void AddFlow(char phase, FlowId flow, const Slice& slice) {
    BeginEvent(phase, slice.track);
    AddTime("ts", slice.start_ns - view_.first_event_ns());
    Print(R"("cat":"ac2g","name":"ac2g","bp":"e","id":{}}})", flow);
  }

  // PyTorch counts a grid in workgroups.
  void AddShape(const rocprofd_dispatch_t& d) {
    auto groups = [](uint64_t items, uint64_t size) {
      return size == 0 ? 0 : (items + size - 1) / size;
    };
    Print(R"("grid":[{},{},{}],"block":[{},{},{}],)", groups(d.grid_x, d.workgroup_x),
          groups(d.grid_y, d.workgroup_y), groups(d.grid_z, d.workgroup_z), d.workgroup_x,
          d.workgroup_y, d.workgroup_z);
  }

  void Add(std::string_view name, uint64_t number) override {
    if (name.ends_with("_ns")) return Add(name, std::to_string(number));  // Too large for a double.
    Print(R"("{}":{},)", name, number);
  }
  void Add(std::string_view name, std::string_view text) override {
    Print(R"("{}":"{}",)", name, text);
  }

  CaptureView& view_;
  OutputFile& file_;
  EscapedNames names_;
  StreamNumbers streams_;
  std::string_view separator_;
  uint64_t pid_ = 0;
  std::vector<uint64_t> thread_ids_;  // By track.
};

}  // namespace

absl::Status WriteChrome(CaptureView& view, const output::StagedFile& staged) {
  OutputFile file(staged);
  Writer writer(view, file);
  RETURN_IF_ERROR(LayOutTimeline(view, writer));
  writer.Finish();
  return file.Close();
}

}  // namespace rocprofd::exporters
