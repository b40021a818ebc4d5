// Perfetto's protobuf format, with the categories and arguments that rocprofv3 writes.

#include <array>
#include <bit>
#include <functional>
#include <map>
#include <vector>

#include "base/text.h"
#include "capture/copies.h"
#include "capture/streams.h"
#include "client/export/annotations.h"
#include "client/export/collective_annotations.h"
#include "client/export/counter_tracks.h"
#include "client/export/output_file.h"
#include "client/export/perfetto_fields.h"
#include "client/export/proto_writer.h"
#include "client/export/rocprofv3_terms.h"
#include "client/export/timeline_layout.h"

namespace rocprofd::exporters {
namespace perfetto {
namespace {

// The whole trace is one sequence, so a string is interned once.
constexpr uint32_t kSequence = 1;

// Nodes have the same pids and thread ids, and Perfetto would take them for the same threads. Linux
// gives out none as high as these.
constexpr uint64_t kFirstSparePid = 1 << 22;
constexpr uint64_t kFirstSpareTid = 1 << 23;

// Readers match calls and kernels by `corr_id` alone, so each process has a range of its own.
constexpr uint64_t kIdsPerProcess = 1'000'000'000'000;

// The tracks of hardware counters are no part of the layout, whose ids stay below this.
constexpr TrackId kFirstGpuTrack = uint64_t{1} << 48;

class Writer final : public TimelineWriter, private Annotations {
 public:
  Writer(CaptureView& view, OutputFile& file) : view_(view), file_(file), out_(file.buffer()) {
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kSequenceId, kSequence);
    out_.Varint(packet::kSequenceFlags, packet::kStateCleared);
    const v1::ClockPair& now = view.reader().node().clock();
    if (now.unix_ns() == 0) return;
    const auto in_snapshot = out_.Message(packet::kClockSnapshot);
    AddClock(clock::kBoottime, now.boottime_ns());
    AddClock(clock::kRealtime, now.unix_ns());
    out_.Varint(clock_snapshot::kPrimaryClock, clock::kBoottime);
  }

  void AddTrack(const Process& process, const Track& added) override {
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kSequenceId, kSequence);
    const auto in_track = out_.Message(packet::kTrackDescriptor);
    out_.Varint(track::kUuid, added.id);
    if (added.parent != 0) out_.Varint(track::kParentUuid, added.parent);
    const bool is_merged = !process.info().hostname().empty();
    const uint64_t pid = is_merged ? kFirstSparePid + process.index : process.info().pid();
    if (added.type == Track::Type::kProcess) {
      const auto in_process = out_.Message(track::kProcess);
      out_.Varint(process_descriptor::kPid, pid);
      out_.String(process_descriptor::kName, added.name);
      for (const std::string& word : process.info().command()) {
        out_.String(process_descriptor::kCommandLine, Printable(word));
      }
    } else if (added.type == Track::Type::kThread) {
      const auto in_thread = out_.Message(track::kThread);
      out_.Varint(thread_descriptor::kPid, pid);
      out_.Varint(thread_descriptor::kTid, is_merged ? kFirstSpareTid + added.id : added.thread_id);
      out_.String(thread_descriptor::kName,
                  is_merged ? added.name + " " + std::to_string(added.thread_id) : added.name);
    } else {
      out_.String(track::kName, added.name);
      if (added.type != Track::Type::kCounter) return;
      const auto in_counter = out_.Message(track::kCounter);
      out_.Varint(counter_descriptor::kUnit, counter_descriptor::kBytes);
    }
  }

  [[gnu::flatten]] void AddSlice(const Process& process, const Slice& slice) override {
    const bool is_instant = slice.start_ns == slice.end_ns;
    {
      const auto in_packet = out_.Message(trace::kPacket);
      out_.Varint(packet::kTimestamp, slice.start_ns);
      out_.Varint(packet::kSequenceId, kSequence);
      out_.Varint(packet::kSequenceFlags, packet::kNeedsState);
      AddBeginning(process, slice, is_instant ? event::kInstant : event::kBegin);
      if (!new_strings_.empty()) AddNewStrings();
    }
    if (is_instant) return;
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kTimestamp, slice.end_ns);
    out_.Varint(packet::kSequenceId, kSequence);
    out_.Pair(packet::kTrackEvent, event::kType, event::kEnd, event::kTrackUuid, slice.track);
  }

  void AddBytes(TrackId counter, uint64_t ns, uint64_t bytes) override {
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kTimestamp, ns);
    out_.Varint(packet::kSequenceId, kSequence);
    const auto in_event = out_.Message(packet::kTrackEvent);
    out_.Varint(event::kType, event::kCounter);
    out_.Varint(event::kTrackUuid, counter);
    out_.Varint(event::kCounterValue, bytes);
  }

  void AddCount(const v1::Gpu& gpu, const std::string& name, uint64_t ns, double value) {
    const TrackId parent = GpuTrack(0, fmt::format("GPU {} counters", gpu.index()));
    const TrackId counter = GpuTrack(parent, fmt::format("GPU {} {}", gpu.index(), name));
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kTimestamp, ns);
    out_.Varint(packet::kSequenceId, kSequence);
    const auto in_event = out_.Message(packet::kTrackEvent);
    out_.Varint(event::kType, event::kCounter);
    out_.Varint(event::kTrackUuid, counter);
    out_.Fixed64(event::kDoubleCounterValue, std::bit_cast<uint64_t>(value));
  }

  const absl::Status& Commit() override { return file_.Commit(); }

 private:
  struct NewString {
    uint32_t table;
    uint64_t iid;
    std::string_view text;
  };
  // Strings are keyed by their address, which is quicker to hash than their text.
  using StringTable = absl::flat_hash_map<uintptr_t, uint64_t>;
  // A kernel has twenty strings, so even that hash is worth a cache.
  struct Recent {
    const char* text = nullptr;
    uint64_t iid = 0;
  };
  static constexpr size_t kRecentStrings = 509;
  using LaunchKey = std::array<uint32_t, 12>;
  struct LastLaunch {
    LaunchKey key{};
    std::string bytes;
  };

  // Returns a track that belongs to no process, and describes it if it is new. A track with a
  // parent is a counter.
  TrackId GpuTrack(TrackId parent, const std::string& name) {
    const auto [entry, is_new] =
        gpu_tracks_.try_emplace({parent, name}, kFirstGpuTrack + gpu_tracks_.size());
    if (!is_new) return entry->second;
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kSequenceId, kSequence);
    const auto in_track = out_.Message(packet::kTrackDescriptor);
    out_.Varint(track::kUuid, entry->second);
    out_.String(track::kName, Printable(name));
    if (parent != 0) {
      out_.Varint(track::kParentUuid, parent);
      const auto in_counter = out_.Message(track::kCounter);
    }
    return entry->second;
  }

  void AddClock(clock::Id id, uint64_t ns) {
    const auto in_clock = out_.Message(clock_snapshot::kClocks);
    out_.Varint(clock::kId, id);
    out_.Varint(clock::kTimestamp, ns);
  }

  void AddBeginning(const Process& process, const Slice& slice, event::Type type) {
    const auto in_event = out_.Message(packet::kTrackEvent);
    out_.Varint(event::kType, type);
    out_.Varint(event::kTrackUuid, slice.track);
    out_.Varint(event::kCategoryIids, Intern(interned_data::kCategories, CategoryOf(slice)));
    if (slice.role != Slice::Role::kEvent) {
      out_.String(event::kName, NameForRole(process, slice));
    } else if (slice.record->kind == ROCPROFD_KIND_MARKER) {
      // Markers are not interned, since there is no bound on how many different texts they have.
      out_.String(event::kName, Printable(abi::DataOf(*slice.record)));
    } else {
      const std::string& name = view_.names()[view_.names().IdOf(process, *slice.record)];
      out_.Varint(event::kNameIid, Intern(interned_data::kEventNames, name));
    }
    for (const FlowId flow : slice.flows_out) out_.Fixed64(event::kFlowIds, flow);
    if (slice.flow_in != 0) out_.Fixed64(event::kTerminatingFlowIds, slice.flow_in);
    Annotate(process, slice);
  }

  void Annotate(const Process& process, const Slice& slice) {
    const rocprofd_record_t& record = *slice.record;
    if (slice.role == Slice::Role::kCollective) return AnnotateCollective(*slice.collective, *this);
    if (slice.role == Slice::Role::kWave) {
      return Add("dispatch_id", abi::As<rocprofd_shader_data_t>(record).dispatch_id);
    }
    Add("corr_id", process.index * kIdsPerProcess + process.CauseOf(record));
    if (slice.role == Slice::Role::kLaunch) return;
    if (slice.role == Slice::Role::kEvent) {
      Add("begin_ns", record.start_ns);
      Add("end_ns", record.end_ns);
      Add("delta_ns", analysis::DurationOf(record));
    }
    Add("tid", record.thread_id);
    if (!IsDispatchOrCopy(record.kind)) {
      if (analysis::IsCall(record.kind)) Add("operation", record.operation);
      return AnnotateEvent(view_, process, record, *this);
    }
    Add("stream_ID", slice.stream_id);
    if (const capture::GraphNode node = capture::GraphNodeOf(record); node.graph_id != 0) {
      Add("graph_id", node.graph_id);
      Add("graph_node", node.node);
    }
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      AnnotateDispatch(process, abi::As<rocprofd_dispatch_t>(record));
    } else {
      AnnotateCopy(process, abi::As<rocprofd_copy_t>(record));
    }
  }

  // A kernel is mostly launched as it was the last time, and then the bytes of its last annotations
  // are copied.
  void AnnotateDispatch(const Process& process, const rocprofd_dispatch_t& d) {
    Add("dispatch_id", d.work.id);
    const LaunchKey key{process.index, d.gpu_id,      d.queue_id,  d.kernel_id,
                        d.grid_x,      d.grid_y,      d.grid_z,    d.workgroup_x,
                        d.workgroup_y, d.workgroup_z, d.lds_bytes, d.scratch_bytes};
    LastLaunch& last = last_launches_[d.kernel_id % last_launches_.size()];
    if (last.key == key && !last.bytes.empty()) return file_.Append(last.bytes);
    const size_t before = file_.buffer().size();
    AnnotateLaunch(process, d);
    last.key = key;
    last.bytes.assign(file_.buffer().begin() + before, file_.buffer().end());
  }

  [[gnu::noinline]] void AnnotateLaunch(const Process& process, const rocprofd_dispatch_t& d) {
    const v1::Gpu& gpu = view_.GpuOf(process, d.gpu_id);
    Add("agent", "Agent-" + std::to_string(gpu.node_id()));
    Add("device", gpu.index());
    Add("queue", d.queue_id);
    Add("kernel_id", d.kernel_id);
    Add("grid_size", uint64_t{d.grid_x} * d.grid_y * d.grid_z);
    Add("workgroup_size", uint64_t{d.workgroup_x} * d.workgroup_y * d.workgroup_z);
    if (d.grid_y > 1 || d.grid_z > 1) {
      Add("grid_x", d.grid_x);
      Add("grid_y", d.grid_y);
      Add("grid_z", d.grid_z);
      Add("workgroup_x", d.workgroup_x);
      Add("workgroup_y", d.workgroup_y);
      Add("workgroup_z", d.workgroup_z);
    }
    const rocprofd_kernel_symbol_t& symbol = process.catalog->KernelOf(d.kernel_id).symbol();
    Add("VGPR_Count", symbol.vgprs);
    Add("Accum_VGPR_Count", symbol.accum_vgprs);
    Add("SGPR_Count", symbol.sgprs);
    Add("LDS_Block_Size", d.lds_bytes);
    Add("Scratch_Size", d.scratch_bytes);
  }

  void AnnotateCopy(const Process& process, const rocprofd_copy_t& copy) {
    if (!capture::IsFill(copy.work.record)) {
      Add("src_agent", NodeIdOf(view_, process, copy.source_gpu_id));
    }
    Add("dst_agent", NodeIdOf(view_, process, copy.destination_gpu_id));
    Add("copy_bytes", copy.bytes);
    if (const uint64_t id = process.DispatchOf(copy); id != 0) Add("dispatch_id", id);
  }

  // TraceLens takes every slice that has an `agent` for a kernel.
  void AddArgument(std::string_view name, std::string_view text) override {
    Add(name == "agent" ? std::string_view("agent_handle") : name, text);
  }

  void AddReal(std::string_view name, double number) override {
    const auto in_annotation = out_.Message(event::kAnnotations);
    out_.Varint(annotation::kNameIid, Intern(interned_data::kAnnotationNames, name));
    out_.Fixed64(annotation::kDouble, std::bit_cast<uint64_t>(number));
  }

  [[gnu::flatten]] void Add(std::string_view name, uint64_t number) override {
    out_.Pair(event::kAnnotations, annotation::kNameIid,
              Intern(interned_data::kAnnotationNames, name), annotation::kUnsigned, number);
  }

  void Add(std::string_view name, std::string_view text) override {
    const auto in_annotation = out_.Message(event::kAnnotations);
    out_.Varint(annotation::kNameIid, Intern(interned_data::kAnnotationNames, name));
    out_.String(annotation::kString, text);
  }

  // `text` must stay at its address until the export ends.
  uint64_t Intern(uint32_t table, std::string_view text) {
    Recent& recent = recent_[table][reinterpret_cast<uintptr_t>(text.data()) % kRecentStrings];
    if (recent.text != text.data()) {
      recent.text = text.data();
      recent.iid = LookUp(table, text);
    }
    return recent.iid;
  }

  [[gnu::noinline]] uint64_t LookUp(uint32_t table, std::string_view text) {
    StringTable& strings = tables_[table];
    const auto place = reinterpret_cast<uintptr_t>(text.data());
    const auto [entry, is_new] = strings.try_emplace(place, strings.size() + 1);
    if (is_new) new_strings_.push_back({table, entry->second, text});
    return entry->second;
  }

  [[gnu::noinline]] void AddNewStrings() {
    const auto in_data = out_.Message(packet::kInternedData);
    for (const NewString& string : new_strings_) {
      const auto in_entry = out_.Message(string.table);
      out_.Varint(interned::kIid, string.iid);
      out_.String(interned::kName, Printable(string.text));
    }
    new_strings_.clear();
  }

  CaptureView& view_;
  OutputFile& file_;
  ProtoWriter out_;
  std::vector<LastLaunch> last_launches_{1024};  // By kernel id.
  StringTable tables_[interned_data::kAnnotationNames + 1];
  Recent recent_[interned_data::kAnnotationNames + 1][kRecentStrings];
  std::vector<NewString> new_strings_;
  std::map<std::pair<TrackId, std::string>, TrackId> gpu_tracks_;
};

absl::Status Write(CaptureView& view, Grouping grouping, const output::StagedFile& staged) {
  OutputFile file(staged);
  Writer writer(view, file);
  RETURN_IF_ERROR(LayOutTimeline(view, AllProcesses(view), Style::kRocprofv3, grouping, writer));
  RETURN_IF_ERROR(ForEachCounterPoint(view, std::bind_front(&Writer::AddCount, &writer),
                                      [&] { return writer.Commit(); }));
  return file.Close();
}

}  // namespace
}  // namespace perfetto

absl::Status WritePerfetto(CaptureView& view, const output::StagedFile& staged) {
  return perfetto::Write(view, Grouping::kByStream, staged);
}

absl::Status WritePerfettoByQueue(CaptureView& view, const output::StagedFile& staged) {
  return perfetto::Write(view, Grouping::kByQueue, staged);
}

}  // namespace rocprofd::exporters
