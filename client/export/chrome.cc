// Chrome's JSON trace format, with the categories, names and arguments that PyTorch's profiler
// writes.

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "capture/copies.h"
#include "capture/streams.h"
#include "client/export/annotations.h"
#include "client/export/collective_annotations.h"
#include "client/export/escaped_names.h"
#include "client/export/output_file.h"
#include "client/export/timeline_layout.h"

namespace rocprofd::exporters {
namespace {

using Processes = std::span<const Process* const>;

// Tracks that are not threads need thread ids too, and GPUs need pids. Linux gives out none this
// high.
constexpr uint64_t kFirstSpareId = 1 << 22;
// Readers take an event for GPU work only if its stream is above 0. Work on no stream gets a number
// from its queue.
constexpr uint64_t kFirstSpareStream = 1'000'000'000;

std::string Quote(std::string_view text) { return nlohmann::json(Printable(text)).dump(); }

std::string_view PyTorchCategory(const Slice& slice) {
  const rocprofd_record_t& record = *slice.record;
  if (slice.role == Slice::Role::kLaunch) return "cuda_runtime";
  if (slice.role != Slice::Role::kEvent) return CategoryOf(slice);
  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) return "kernel";
  if (capture::IsFill(record)) return "gpu_memset";
  if (record.kind == ROCPROFD_KIND_MEMORY_COPY) return "gpu_memcpy";
  if (record.kind == ROCPROFD_KIND_HIP_CALL) return "cuda_runtime";
  return record.kind == ROCPROFD_KIND_MARKER ? "user_annotation" : CategoryOf(slice);
}

// HolisticTraceAnalysis tells copies from kernels by these names.
std::string_view QuotedCopyName(uint16_t direction) {
  constexpr std::string_view kNames[] = {R"("Memcpy")",
                                         R"x("Memcpy HtoH (Host -> Host)")x",
                                         R"x("Memcpy HtoD (Host -> Device)")x",
                                         R"x("Memcpy DtoH (Device -> Host)")x",
                                         R"x("Memcpy DtoD (Device -> Device)")x",
                                         R"x("Memset (Host)")x",
                                         R"x("Memset (Device)")x"};
  return kNames[direction < std::size(kNames) ? direction : 0];
}

class Writer final : public TimelineWriter, private Annotations {
 public:
  Writer(CaptureView& view, Processes processes, OutputFile& file)
      : view_(view), file_(file), names_(view.names(), Quote), is_alone_(processes.size() == 1) {
    // Times count from a base, since a double cannot hold Unix time to the nanosecond.
    const v1::ClockPair& clock = view.reader().node().clock();
    Print(R"({{"schemaVersion":1,"displayTimeUnit":"ns","baseTimeNanoseconds":{},)",
          view.first_event_ns() + clock.unix_ns() - clock.boottime_ns());
    if (!processes.empty()) DescribeJob(processes);
    file_.Append(R"("deviceProperties":[)");
    for (const v1::Gpu* gpu : view.gpus()) {
      Print(R"({}{{"id":{},"name":{},"totalGlobalMem":{},"numSms":{}}})",
            std::exchange(separator_, ","), gpu->index(), Quote(gpu->name()), gpu->vram_bytes(),
            gpu->compute_units());
    }
    file_.Append(R"(],"traceEvents":[)");
    separator_ = "\n";
  }

  void AddTrack(const Process& process, const Track& track) override {
    if (track.type == Track::Type::kProcess) {
      const uint64_t pid = process.info().pid();
      pid_ = process.label == std::to_string(pid) ? pid : kFirstSpareId + track.id;
      title_ = track.name;
      gpu_pids_.clear();
    }
    Place place{pid_, kFirstSpareId + track.id};
    if (track.gpu != nullptr) place.pid = PidOf(process, *track.gpu, track.id);
    if (track.type == Track::Type::kThread) place.tid = track.thread_id;
    if (track.gpu != nullptr && track.stream_id != 0) place.tid = track.stream_id;
    places_.push_back(place);
    if (track.type == Track::Type::kCounter) {
      counter_names_[track.id] = Quote(track.name);
    } else {
      AddName(place, track.type == Track::Type::kProcess ? "process" : "thread", track.name);
    }
  }

  void AddSlice(const Process& process, const Slice& slice) override {
    const size_t bytes_before = file_.buffer().size();
    const bool is_unfinished = slice.role == Slice::Role::kUnfinished;
    BeginEvent(is_unfinished ? 'i' : 'X', slice.track, slice.start_ns);
    if (!is_unfinished) AddTime("dur", slice.end_ns - slice.start_ns);
    Print(R"("cat":"{}","name":{},"args":{{)", PyTorchCategory(slice), NameOf(process, slice));
    Annotate(process, slice);
    file_.buffer()[file_.buffer().size() - 1] = '}';  // In place of the last argument's comma.
    file_.Append("}");
    for (const FlowId flow : slice.flows_out) AddFlow('s', flow, slice);
    if (slice.flow_in != 0) AddFlow('f', slice.flow_in, slice);
    if (slice.role == Slice::Role::kRangeOnGpu) Defer(bytes_before);
  }

  void AddBytes(TrackId track, uint64_t ns, uint64_t bytes) override {
    BeginEvent('C', track, ns);
    Print(R"("cat":"memory","name":{},"args":{{"bytes":{}}}}})", counter_names_[track], bytes);
  }

  const absl::Status& Commit() override { return file_.Commit(); }

  void Finish() {
    file_.Append(deferred_);
    file_.Append("\n]}\n");
  }

 private:
  struct Place {
    uint64_t pid;
    uint64_t tid;
  };

  template <typename... Values>
  void Print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(fmt::appender(file_.buffer()), format, std::forward<Values>(values)...);
  }

  // Moves the event that begins at `offset` towards the end of the file. HolisticTraceAnalysis
  // finds step N as the Nth event of that name, so the host's ranges must come before those on the
  // GPU.
  void Defer(size_t offset) {
    constexpr size_t kMaxBytes = 32 << 20;
    deferred_.append(file_.buffer().begin() + offset, file_.buffer().end());
    file_.buffer().resize(offset);
    if (deferred_.size() <= kMaxBytes) return;
    file_.Append(deferred_);
    deferred_.clear();
  }

  // Writes the rank, the job and the host, each only if all the file's processes share it.
  void DescribeJob(Processes processes) {
    const v1::Process& first = processes.front()->info();
    auto all_have_its = [&](auto property) {
      return std::ranges::all_of(processes, [&](const Process* process) {
        return (process->info().*property)() == (first.*property)();
      });
    };
    if (first.has_rank() && all_have_its(&v1::Process::has_rank) &&
        all_have_its(&v1::Process::rank)) {
      // HolisticTraceAnalysis looks for the rank with a pattern that needs the space.
      Print(R"("distributedInfo":{{"rank": {})", first.rank());
      if (first.world_size() != 0) Print(R"(,"world_size": {})", first.world_size());
      file_.Append("},");
    }
    if (!first.job().empty() && all_have_its(&v1::Process::job)) {
      Print(R"("job":{},)", Quote(first.job()));
    }
    if (all_have_its(&v1::Process::hostname)) {
      const std::string& host = first.hostname();
      Print(R"("host_name":{},)", Quote(host.empty() ? view_.reader().node().hostname() : host));
    }
  }

  // PyTorch makes each GPU a process, whose pid is its index. Several processes may share a GPU.
  uint64_t PidOf(const Process& process, const v1::Gpu& gpu, TrackId first_track) {
    const bool index_is_free = is_alone_ && gpu.index() != pid_;
    const auto [entry, is_new] = gpu_pids_.try_emplace(
        gpu.gpu_id(), index_is_free ? gpu.index() : kFirstSpareId + first_track);
    if (is_new) {
      AddName({entry->second, 0}, "process",
              fmt::format("{} of {}", PlaceName(view_, process, gpu.gpu_id()), title_));
    }
    return entry->second;
  }

  void AddName(Place place, std::string_view of, std::string_view name) {
    Print(R"({}{{"ph":"M","pid":{},"tid":{},"ts":0,"name":"{}_name","args":{{"name":{}}}}})",
          std::exchange(separator_, ",\n"), place.pid, place.tid, of, Quote(name));
  }

  void BeginEvent(char phase, TrackId track, uint64_t ns) {
    const Place& place = places_[track - 1];
    Print(R"({}{{"ph":"{}","pid":{},"tid":{},)", std::exchange(separator_, ",\n"), phase, place.pid,
          place.tid);
    AddTime("ts", ns - view_.first_event_ns());
  }

  void AddTime(std::string_view name, uint64_t ns) {
    Print(R"("{}":{}.{:03},)", name, ns / kMicrosecond, ns % kMicrosecond);
  }

  void AddFlow(char phase, FlowId flow, const Slice& slice) {
    BeginEvent(phase, slice.track, slice.start_ns);
    Print(R"("cat":"ac2g","name":"ac2g","bp":"e","id":{}}})", flow);
  }

  // The name is valid until the next call.
  std::string_view NameOf(const Process& process, const Slice& slice) {
    const rocprofd_record_t& record = *slice.record;
    if (slice.role == Slice::Role::kEvent) {
      return record.kind == ROCPROFD_KIND_MEMORY_COPY ? QuotedCopyName(record.operation)
                                                      : names_.Of(process, record);
    }
    // TraceLens gives a launch more than one kernel only under this name.
    if (slice.role == Slice::Role::kLaunch && capture::GraphNodeOf(record).graph_id != 0) {
      return R"("hipGraphLaunch")";
    }
    return role_name_ = Quote(NameForRole(process, slice));
  }

  // Only HIP calls, launches and work have a `correlation`, which is the id of their flow: readers
  // join on it, across processes and whatever the category.
  void Annotate(const Process& process, const Slice& slice) {
    const rocprofd_record_t& record = *slice.record;
    if (slice.role == Slice::Role::kCollective) return AnnotateCollective(*slice.collective, *this);
    if (slice.role == Slice::Role::kWave) {
      return Add("dispatch_id", abi::As<rocprofd_shader_data_t>(record).dispatch_id);
    }
    Add("corr_id", process.CauseOf(record));
    if (!slice.flows_out.empty()) {
      Add("correlation", slice.flows_out.front());
    } else if (record.kind == ROCPROFD_KIND_HIP_CALL) {
      // TraceLens links nothing if the first launch has none, as one that a graph captures would.
      Add("correlation", ++last_spare_correlation_);
    }
    if (slice.role == Slice::Role::kLaunch || slice.role == Slice::Role::kRangeOnGpu) return;
    if (slice.role == Slice::Role::kEvent && (IsDispatchOrCopy(record.kind) || slice.was_moved())) {
      Add("begin_ns", record.start_ns);
      Add("end_ns", record.end_ns);
    }
    if (!IsDispatchOrCopy(record.kind)) return AnnotateEvent(view_, process, record, *this);

    Add("correlation", slice.flow_in);
    if (const uint32_t gpu_id = GpuIdOf(record); gpu_id != 0) {
      Add("device", view_.GpuOf(process, gpu_id).index());
    }
    if (const capture::GraphNode node = capture::GraphNodeOf(record); node.graph_id != 0) {
      Add("graph id", node.graph_id);
      Add("graph node id", node.node);
    }
    uint64_t spare_stream = kFirstSpareStream;
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
      spare_stream += uint64_t{dispatch.queue_id} + 1;
      AnnotateDispatch(process, dispatch);
      if (slice.collective != nullptr) AnnotateCollectiveAsPyTorch(*slice.collective, *this);
    } else {
      AnnotateCopy(process, abi::As<rocprofd_copy_t>(record));
    }
    Add("stream", slice.stream_id != 0 ? slice.stream_id : spare_stream);
  }

  void AnnotateDispatch(const Process& process, const rocprofd_dispatch_t& d) {
    // PyTorch counts a grid in workgroups.
    auto groups = [](uint64_t items, uint64_t size) {
      return size == 0 ? 0 : (items + size - 1) / size;
    };
    Print(R"("grid":[{},{},{}],"block":[{},{},{}],)", groups(d.grid_x, d.workgroup_x),
          groups(d.grid_y, d.workgroup_y), groups(d.grid_z, d.workgroup_z), d.workgroup_x,
          d.workgroup_y, d.workgroup_z);
    const rocprofd_kernel_symbol_t& symbol = process.catalog->KernelOf(d.kernel_id).symbol();
    Add("registers per thread", uint64_t{symbol.vgprs} + symbol.accum_vgprs);
    Add("shared memory", d.lds_bytes);
    if (d.scratch_bytes != 0) Add("scratch_bytes", d.scratch_bytes);
    Add("queue", d.queue_id);
    Add("dispatch_id", d.work.id);
    Add("kernel_id", d.kernel_id);
  }

  void AnnotateCopy(const Process& process, const rocprofd_copy_t& copy) {
    Add("bytes", copy.bytes);
    if (const uint64_t ns = analysis::DurationOf(copy.work.record); ns != 0) {
      AddReal("memory bandwidth (GB/s)", static_cast<double>(copy.bytes) / static_cast<double>(ns));
    }
    if (const uint64_t id = process.DispatchOf(copy); id != 0) Add("dispatch_id", id);
  }

  void Add(std::string_view name, uint64_t number) override {
    if (name.ends_with("_ns")) return Add(name, std::to_string(number));  // Too large for a double.
    Print(R"("{}":{},)", name, number);
  }
  void Add(std::string_view name, std::string_view text) override {
    Print(R"("{}":"{}",)", name, text);
  }
  void AddReal(std::string_view name, double number) override {
    std::isfinite(number) ? Print(R"("{}":{},)", name, number) : Print(R"("{}":null,)", name);
  }
  // HolisticTraceAnalysis takes every event that has a `stream` for a kernel.
  void AddArgument(std::string_view name, std::string_view text) override {
    Add(name == "stream" ? std::string_view("stream_handle") : name, text);
  }

  CaptureView& view_;
  OutputFile& file_;
  EscapedNames names_;
  const bool is_alone_;
  std::string_view separator_;
  std::string role_name_;
  std::string deferred_;
  uint64_t last_spare_correlation_ = 1'000'000'000'000;  // Above the id of any flow.
  std::vector<Place> places_;                            // By track.
  std::map<TrackId, std::string> counter_names_;
  // The last three members describe the current process.
  uint64_t pid_ = 0;
  std::string title_;
  std::map<uint32_t, uint64_t> gpu_pids_;
};

absl::Status Write(CaptureView& view, Processes processes, OutputFile& file) {
  Writer writer(view, processes, file);
  RETURN_IF_ERROR(LayOutTimeline(view, processes, Style::kPyTorch, Grouping::kByStream, writer));
  writer.Finish();
  return file.Close();
}

}  // namespace

absl::Status WriteChrome(CaptureView& view, const output::StagedFile& staged) {
  OutputFile file(staged);
  return Write(view, AllProcesses(view), file);
}

absl::Status WriteChromeByRank(CaptureView& view, const std::string& directory) {
  std::map<std::string, std::vector<const Process*>> by_name;
  for (const Process& process : view.processes()) {
    // HolisticTraceAnalysis would take a launcher's empty file for rank 0's.
    if (process.kinds == 0) continue;
    const v1::Process& info = process.info();
    by_name[info.has_rank() ? fmt::format("rank-{}", info.rank()) : "pid-" + process.label]
        .push_back(&process);
  }
  for (const auto& [name, processes] : by_name) {
    OutputFile file(fmt::format("{}/{}.json", directory, name));
    RETURN_IF_ERROR(Write(view, processes, file));
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::exporters
