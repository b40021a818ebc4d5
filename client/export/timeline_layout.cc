#include "client/export/timeline_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "capture/copies.h"
#include "capture/gpu_faults.h"
#include "capture/schema.h"
#include "capture/streams.h"
#include "client/analysis/faults.h"
#include "client/analysis/memory_use.h"
#include "client/export/collective_annotations.h"
#include "client/export/rocprofv3_terms.h"
#include "client/export/slice_stack.h"
#include "client/export/stall_details.h"
#include "client/export/traced_waves.h"

namespace rocprofd::exporters {
namespace {

// Tracks with one name, on which slices never overlap. Perfetto draws them as one row.
struct Lanes {
  struct Lane {
    uint64_t free_from_ns = 0;
    TrackId track = 0;

    bool operator>(const Lane& other) const { return free_from_ns > other.free_from_ns; }
  };

  Track prototype;  // Each lane's track is a copy of this one.
  Lane first;
  std::vector<Lane> others;  // A heap, with the first to be free on top.
};

// Ids are unique over all the processes of a file.
struct LastIds {
  TrackId track = 0;
  FlowId flow = 0;
};

// "train (rank 3, job 77)"
std::string TitleOf(const Process& process) {
  const v1::Process& info = process.info();
  std::string title(process.catalog->GivenName(ROCPROFD_NAME_OF_PROCESS));
  if (title.empty()) title = info.name();
  std::vector<std::string> facts;
  if (info.has_rank()) facts.push_back(fmt::format("rank {}", info.rank()));
  if (!info.job().empty()) facts.push_back("job " + info.job());
  if (!info.pod().name().empty()) facts.push_back("pod " + info.pod().name());
  if (!facts.empty()) title += fmt::format(" ({})", fmt::join(facts, ", "));
  if (!info.hostname().empty()) title += fmt::format(", pid {} on {}", info.pid(), info.hostname());
  return title;
}

class ProcessLayout {
 public:
  ProcessLayout(CaptureView& view, const Process& process, Style style, Grouping grouping,
                TimelineWriter& writer, LastIds& last_ids)
      : view_(view),
        process_(process),
        style_(style),
        grouping_(grouping),
        writer_(writer),
        last_ids_(last_ids) {
    root_ = AddTrack({.type = Track::Type::kProcess, .name = TitleOf(process)});
  }

  // A dispatch does not say that it makes a copy, and may come before the copy that says so.
  absl::Status FindCopyKernels() {
    auto note = [&](const Process&, const rocprofd_record_t& record) {
      const uint64_t id = process_.DispatchOf(abi::As<rocprofd_copy_t>(record));
      if (id != 0) copy_kernels_.push_back(id);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(view_.ForEach({abi::KindBit(ROCPROFD_KIND_MEMORY_COPY), &process_}, note));
    std::ranges::sort(copy_kernels_);
    return absl::OkStatus();
  }

  void SetCollectives(analysis::CollectiveKernels kernels) { collectives_ = std::move(kernels); }

  void Add(const rocprofd_record_t& record) {
    // A collective that has a kernel is drawn where that kernel ran.
    if (record.kind == ROCPROFD_KIND_COLLECTIVE &&
        FindTimed(collectives_, abi::As<rocprofd_collective_t>(record).launch_id) != nullptr) {
      return;
    }
    const Slice slice{&record, Slice::Role::kEvent, 0, record.start_ns,
                      std::max(record.start_ns, record.end_ns)};
    if (IsDispatchOrCopy(record.kind)) return AddWork(slice);
    if (!analysis::IsTimed(record)) return DrawUnfinished(slice);
    if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
      CountMemory(abi::As<rocprofd_allocation_t>(record));
    }
    if (analysis::IsMarker(record, ROCPROFD_MARKER_PROCESS_RANGE)) {
      Draw(LanesOf({Row::kRanges}, record), slice);
    } else if (IsStall(record.kind)) {
      Draw(LanesOf({Row::kStalls, GpuIdOfStall(record), record.kind}, record), slice);
    } else if (!IsInThread(record)) {
      Draw(LanesOf({Row::kKind, record.kind}, record), slice);
    } else if (!ThreadOf(record.thread_id).Push(record)) {
      Draw(LanesOf({Row::kThreadOverlap, record.thread_id}, record), slice);
    }
  }

  // A fault is no record, and is drawn as a mark that tells all of it.
  void AddFault(const v1::GpuFault& fault) {
    const uint64_t ns = std::max(fault.time_ns(), view_.first_event_ns());
    if (!view_.filter().range().Touches({ns, ns})) return;
    const std::string text = "The process " + capture::DescribeGpuFault(fault);
    capture::RecordList marks;
    rocprofd_record_t& mark =
        marks.AppendBlank(ROCPROFD_KIND_MARKER, sizeof(rocprofd_marker_t), text.size());
    mark.operation = ROCPROFD_MARKER_MARK;
    mark.start_ns = mark.end_ns = ns;
    text.copy(reinterpret_cast<char*>(&mark) + mark.size, text.size());
    Draw(LanesOf({Row::kFaults}, mark), {&mark, Slice::Role::kEvent, 0, ns, ns});
  }

  // Each wave slot is a lane of its SIMD's row.
  void AddWave(const TimedWave& timed) {
    const thread_trace::Wave& wave = timed.wave;
    const auto [lanes, is_new] =
        wave_rows_.try_emplace({timed.trace.gpu_id, timed.trace.shader_engine, wave.shader_array,
                                wave.compute_unit, wave.simd, wave.slot});
    if (is_new) {
      lanes->second.prototype.type = Track::Type::kOther;
      lanes->second.prototype.name =
          fmt::format("GPU {} SE {}{} CU {} SIMD {}",
                      view_.GpuOf(process_, timed.trace.gpu_id).index(), timed.trace.shader_engine,
                      wave.shader_array != 0 ? " SH 1" : "", wave.compute_unit, wave.simd);
    }
    Draw(lanes->second, {&timed.trace.record, Slice::Role::kWave, 0, timed.start_ns, timed.end_ns});
  }

  void Finish() {
    for (auto& [thread_id, stack] : threads_) stack.CloseAll();
  }

 private:
  enum class Row {
    kStream,
    kQueue,
    kCopies,
    kFills,
    kRanges,
    kUnfinished,
    kThreadOverlap,
    kStalls,
    kFaults,
    kCollectives,
    kKind
  };
  struct RowKey {
    Row row;
    uint32_t first = 0;
    uint32_t second = 0;

    auto operator<=>(const RowKey&) const = default;
  };

  // Whether the record's times are a stretch of its thread's own time.
  static bool IsInThread(const rocprofd_record_t& record) {
    switch (capture::FindSchema(record.kind)->shape) {
      case capture::Shape::kCall:
      case capture::Shape::kRange:
        return true;
      case capture::Shape::kEvent:
        return record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION;
      case capture::Shape::kWork:
      case capture::Shape::kName:
        break;
    }
    return false;
  }

  void AddWork(Slice slice) {
    const rocprofd_record_t& record = *slice.record;
    const auto& work = abi::As<rocprofd_work_t>(record);
    const bool is_copy_kernel = record.kind == ROCPROFD_KIND_KERNEL_DISPATCH &&
                                std::ranges::binary_search(copy_kernels_, work.id);
    if (is_copy_kernel && style_ == Style::kPyTorch) return;
    slice.stream_id = streams_.IdOf(work);
    SliceStack& thread = ThreadOf(record.thread_id);
    const SliceStack::Launched launched = thread.Launch(work, last_ids_.flow);
    slice.flow_in = launched.flow;
    if (style_ == Style::kRocprofv3) {
      slice.start_ns = std::max(slice.start_ns, launched.ns + 1);
      slice.end_ns = std::max(slice.end_ns, slice.start_ns);
    }
    if (!analysis::IsTimed(record)) return DrawUnfinished(slice);
    // A stream shows the copy that the program asked for, and the queue shows how HIP made it.
    const bool is_by_stream = grouping_ == Grouping::kByStream && !is_copy_kernel;
    const RowKey row = RowOfWork(record, is_by_stream ? slice.stream_id : 0);
    const analysis::CollectiveKernel* collective = FindTimed(collectives_, work.hip_correlation_id);
    if (collective != nullptr && record.kind == ROCPROFD_KIND_KERNEL_DISPATCH &&
        collective->dispatch_id == work.id) {
      slice.collective = collective;
    }
    const TrackId track = Draw(LanesOf(row, record), slice);
    if (style_ == Style::kPyTorch) thread.AddToRange(record, track);
    if (slice.collective == nullptr) return;
    slice.role = Slice::Role::kCollective;
    slice.flow_in = 0;
    Draw(LanesOf({Row::kCollectives, GpuIdOf(record)}, record), slice);
  }

  RowKey RowOfWork(const rocprofd_record_t& record, uint32_t stream_id) {
    const bool is_dispatch = record.kind == ROCPROFD_KIND_KERNEL_DISPATCH;
    if (stream_id != 0) {
      // A copy may be between any two places, so it goes where its stream's kernels went.
      uint32_t& gpu_id = gpus_of_streams_[stream_id];
      if (is_dispatch || gpu_id == 0) gpu_id = GpuIdOf(record);
      return {Row::kStream, gpu_id, stream_id};
    }
    if (is_dispatch) {
      return {Row::kQueue, GpuIdOf(record), abi::As<rocprofd_dispatch_t>(record).queue_id};
    }
    const auto& copy = abi::As<rocprofd_copy_t>(record);
    if (capture::IsFill(record)) return {Row::kFills, copy.destination_gpu_id};
    return {Row::kCopies, copy.source_gpu_id, copy.destination_gpu_id};
  }

  void CountMemory(const rocprofd_allocation_t& allocation) {
    const analysis::MemoryLevel* level = memory_.Add(process_, allocation);
    if (level == nullptr) return;
    TrackId& track = memory_tracks_[level->gpu_id];
    if (track == 0) {
      track =
          AddTrack({.type = Track::Type::kCounter,
                    .name = "Memory allocated on " + PlaceName(view_, process_, level->gpu_id)});
    }
    writer_.AddBytes(track, allocation.record.start_ns, level->live_bytes);
  }

  TrackId AddTrack(Track track) {
    track.id = ++last_ids_.track;
    track.parent = root_;
    track.name = Printable(track.name);
    writer_.AddTrack(process_, track);
    return track.id;
  }

  SliceStack& ThreadOf(uint32_t thread_id) {
    if (const auto known = threads_.find(thread_id); known != threads_.end()) return known->second;
    const std::string name(process_.catalog->GivenName(ROCPROFD_NAME_OF_THREAD, thread_id));
    const TrackId track = AddTrack({.type = Track::Type::kThread,
                                    .name = name.empty() ? "Thread" : name,
                                    .thread_id = thread_id});
    return threads_.try_emplace(thread_id, process_, track, style_, writer_).first->second;
  }

  // `record` is any record that belongs in the row. A new row takes its name and its GPU from it.
  Lanes& LanesOf(const RowKey& key, const rocprofd_record_t& record) {
    const auto [entry, is_new] = rows_.try_emplace(key);
    if (!is_new) return entry->second;
    Track& prototype = entry->second.prototype;
    prototype = {.type = Track::Type::kOther, .name = NameOf(key, record)};
    if (key.row == Row::kStream) prototype.stream_id = key.second;
    if (key.row != Row::kUnfinished && IsDispatchOrCopy(record.kind)) {
      const uint32_t gpu_id = key.row == Row::kStream ? key.first : GpuIdOf(record);
      if (gpu_id != 0) prototype.gpu = &view_.GpuOf(process_, gpu_id);
    }
    return entry->second;
  }

  std::string NameOf(const RowKey& key, const rocprofd_record_t& record) {
    auto place = [&](uint32_t gpu_id) { return PlaceName(view_, process_, gpu_id); };
    switch (key.row) {
      case Row::kStream:
        return place(key.first) + " " +
               streams_.TitleOf(*process_.catalog, abi::As<rocprofd_work_t>(record));
      case Row::kQueue:
        return fmt::format("{} queue {} ({})", place(key.first), key.second,
                           view_.GpuOf(process_, key.first).name());
      case Row::kCopies:
        return fmt::format("Copies {} to {}", place(key.first), place(key.second));
      case Row::kFills:
        return "Fills of " + place(key.first);
      case Row::kCollectives:
        return place(key.first) + " collectives";
      case Row::kRanges:
        return "Cross-thread ranges";
      case Row::kUnfinished:
        return "Unfinished";
      case Row::kThreadOverlap:
        return fmt::format("Thread {}, overlapping", key.first);
      case Row::kStalls:
        return place(key.first) +
               (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY ? " scratch memory" : " driver events");
      case Row::kFaults:
        return "GPU faults";
      case Row::kKind:
        return std::string(capture::FindSchema(record.kind)->plural);
    }
    return {};
  }

  void DrawUnfinished(Slice slice) {
    slice.role = Slice::Role::kUnfinished;
    slice.end_ns = slice.start_ns;
    Draw(LanesOf({Row::kUnfinished}, *slice.record), slice);
  }

  TrackId Draw(Lanes& lanes, Slice slice) {
    const uint64_t free_ns = lanes.first.free_from_ns;
    if (style_ == Style::kRocprofv3 && free_ns > slice.start_ns &&
        free_ns - slice.start_ns <= kMaxTrimNs && free_ns < slice.end_ns) {
      slice.start_ns = free_ns;
    }
    if (free_ns <= slice.start_ns) return DrawOn(lanes.first, lanes.prototype, slice);
    std::vector<Lanes::Lane>& others = lanes.others;
    if (!others.empty() && others.front().free_from_ns <= slice.start_ns) {
      std::ranges::pop_heap(others, std::greater());
    } else {
      others.emplace_back();
    }
    const TrackId track = DrawOn(others.back(), lanes.prototype, slice);
    std::ranges::push_heap(others, std::greater());
    return track;
  }

  TrackId DrawOn(Lanes::Lane& lane, Track& prototype, Slice& slice) {
    if (lane.track == 0) {
      lane.track = AddTrack(prototype);
      prototype.stream_id = 0;
    }
    lane.free_from_ns = slice.end_ns;
    slice.track = lane.track;
    writer_.AddSlice(process_, slice);
    return lane.track;
  }

  CaptureView& view_;
  const Process& process_;
  const Style style_;
  const Grouping grouping_;
  TimelineWriter& writer_;
  LastIds& last_ids_;
  TrackId root_ = 0;
  std::map<uint32_t, SliceStack> threads_;
  std::map<RowKey, Lanes> rows_;
  std::map<std::array<uint32_t, 6>, Lanes> wave_rows_;
  capture::StreamTable streams_;
  absl::flat_hash_map<uint32_t, uint32_t> gpus_of_streams_;
  std::vector<uint64_t> copy_kernels_;  // Dispatch ids, in order.
  analysis::CollectiveKernels collectives_;
  analysis::MemoryUse memory_;
  std::map<uint32_t, TrackId> memory_tracks_;  // By gpu_id.
};

}  // namespace

absl::Status LayOutTimeline(CaptureView& view, std::span<const Process* const> processes,
                            Style style, Grouping grouping, TimelineWriter& writer) {
  LastIds last_ids;
  const std::vector<analysis::FaultOfProcess> faults = analysis::ListGpuFaults(view);
  ASSIGN_OR_RETURN(const auto collectives, analysis::Collectives::Read(view));
  for (const Process* process : processes) {
    ProcessLayout layout(view, *process, style, grouping, writer, last_ids);
    RETURN_IF_ERROR(layout.FindCopyKernels());
    ASSIGN_OR_RETURN(auto collective_kernels, collectives.KernelsOf(*process));
    layout.SetCollectives(std::move(collective_kernels));
    RETURN_IF_ERROR(view.ForEachInOrder({.kinds = ExportedKinds(), .process = process},
                                        [&](const Process&, const rocprofd_record_t& record) {
                                          layout.Add(record);
                                          return writer.Commit();
                                        }));
    layout.Finish();
    for (const auto& [account, fault] : faults) {
      if (account->process().key() == process->key) layout.AddFault(*fault);
    }
    RETURN_IF_ERROR(ForEachWave(view, *process, [&](const TimedWave& wave) {
      layout.AddWave(wave);
      return writer.Commit();
    }));
  }
  return writer.Commit();
}

std::vector<const Process*> AllProcesses(const CaptureView& view) {
  std::vector<const Process*> processes;
  for (const Process& process : view.processes()) processes.push_back(&process);
  return processes;
}

}  // namespace rocprofd::exporters
