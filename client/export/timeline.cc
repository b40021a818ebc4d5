#include "client/export/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "capture/copies.h"
#include "client/export/slice_stack.h"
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

  std::string name;
  Lane first;
  std::vector<Lane> others;  // A heap, with the first to be free on top.
};

struct Counters {
  TrackId tracks = 0;
  FlowId flows = 0;
};

class ProcessLayout {
 public:
  ProcessLayout(CaptureView& view, const Process& process, TimelineWriter& writer,
                Counters& counters)
      : view_(view), process_(process), writer_(writer), counters_(counters) {
    const v1::Process& info = process.info();
    std::string name = info.name();
    if (info.has_rank()) name += fmt::format(" (rank {})", info.rank());
    if (!info.hostname().empty())
      name += fmt::format(", pid {} on {}", info.pid(), info.hostname());
    root_ = AddTrack(Track::Type::kProcess, 0, name);
  }

  void Add(const rocprofd_record_t& record) {
    Slice slice{&record, Slice::Role::kEvent, 0, record.start_ns,
                std::max(record.start_ns, record.end_ns)};
    if (analysis::IsWork(record.kind)) {
      slice.flow_in = ++counters_.flows;
      const uint64_t launch_ns =
          ThreadOf(record.thread_id).Launch(abi::As<rocprofd_work_t>(record), slice.flow_in);
      slice.start_ns = std::max(slice.start_ns, launch_ns + 1);
      slice.end_ns = std::max(slice.end_ns, slice.start_ns);
    }
    if (!analysis::IsTimed(record)) {
      slice.role = Slice::Role::kUnfinished;
      slice.end_ns = slice.start_ns;
      Draw(LanesOf({Row::kUnfinished}), slice);
    } else if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
      Draw(LanesOf({Row::kQueue, dispatch.gpu_id, dispatch.queue_id}), slice);
    } else if (capture::IsFill(record)) {
      Draw(LanesOf({Row::kFills, abi::As<rocprofd_copy_t>(record).destination_gpu_id}), slice);
    } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      const auto& copy = abi::As<rocprofd_copy_t>(record);
      Draw(LanesOf({Row::kCopies, copy.source_gpu_id, copy.destination_gpu_id}), slice);
    } else if (analysis::IsMarker(record, ROCPROFD_MARKER_PROCESS_RANGE)) {
      Draw(LanesOf({Row::kRanges}), slice);
    } else if (!ThreadOf(record.thread_id).Push(record)) {
      Draw(LanesOf({Row::kThreadOverlap, record.thread_id}), slice);
    }
  }

  // Each slot is a lane of its SIMD's row.
  void AddWave(const TimedWave& timed) {
    const thread_trace::Wave& wave = timed.wave;
    const auto [lanes, is_new] =
        wave_rows_.try_emplace({timed.trace.gpu_id, timed.trace.shader_engine, wave.shader_array,
                                wave.compute_unit, wave.simd, wave.slot});
    if (is_new) {
      lanes->second.name =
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
  enum class Row { kQueue, kCopies, kFills, kRanges, kUnfinished, kThreadOverlap };
  struct RowKey {
    Row row;
    uint32_t first = 0;
    uint32_t second = 0;

    auto operator<=>(const RowKey&) const = default;
  };

  TrackId AddTrack(Track::Type type, TrackId parent, const std::string& name,
                   uint32_t thread_id = 0) {
    writer_.AddTrack(process_, {type, ++counters_.tracks, parent, Printable(name), thread_id});
    return counters_.tracks;
  }

  SliceStack& ThreadOf(uint32_t thread_id) {
    if (const auto known = threads_.find(thread_id); known != threads_.end()) return known->second;
    const TrackId track = AddTrack(Track::Type::kThread, root_, "Thread", thread_id);
    return threads_.try_emplace(thread_id, process_, track, writer_).first->second;
  }

  Lanes& LanesOf(const RowKey& key) {
    const auto [entry, is_new] = rows_.try_emplace(key);
    if (is_new) entry->second.name = NameOf(key);
    return entry->second;
  }

  std::string NameOf(const RowKey& key) {
    auto place = [&](uint32_t gpu_id) {
      return gpu_id == 0 ? "host" : fmt::format("GPU {}", view_.GpuOf(process_, gpu_id).index());
    };
    switch (key.row) {
      case Row::kQueue:
        return fmt::format("{} queue {} ({})", place(key.first), key.second,
                           view_.GpuOf(process_, key.first).name());
      case Row::kCopies:
        return fmt::format("Copies {} to {}", place(key.first), place(key.second));
      case Row::kFills:
        return "Fills of " + place(key.first);
      case Row::kRanges:
        return "Cross-thread ranges";
      case Row::kUnfinished:
        return "Unfinished";
      case Row::kThreadOverlap:
        return fmt::format("Thread {}, overlapping", key.first);
    }
    return {};
  }

  void Draw(Lanes& lanes, Slice slice) {
    const uint64_t free_ns = lanes.first.free_from_ns;
    if (free_ns > slice.start_ns && free_ns - slice.start_ns <= kMaxTrimNs &&
        free_ns < slice.end_ns) {
      slice.start_ns = free_ns;
    }
    if (free_ns <= slice.start_ns) return DrawOn(lanes.first, lanes.name, slice);
    std::vector<Lanes::Lane>& others = lanes.others;
    if (!others.empty() && others.front().free_from_ns <= slice.start_ns) {
      std::ranges::pop_heap(others, std::greater());
    } else {
      others.emplace_back();
    }
    DrawOn(others.back(), lanes.name, slice);
    std::ranges::push_heap(others, std::greater());
  }

  void DrawOn(Lanes::Lane& lane, const std::string& name, Slice& slice) {
    if (lane.track == 0) lane.track = AddTrack(Track::Type::kOther, root_, name);
    lane.free_from_ns = slice.end_ns;
    slice.track = lane.track;
    writer_.AddSlice(process_, slice);
  }

  CaptureView& view_;
  const Process& process_;
  TimelineWriter& writer_;
  Counters& counters_;
  TrackId root_ = 0;
  std::map<uint32_t, SliceStack> threads_;
  std::map<RowKey, Lanes> rows_;
  std::map<std::array<uint32_t, 6>, Lanes> wave_rows_;
};

}  // namespace

absl::Status LayOutTimeline(CaptureView& view, TimelineWriter& writer) {
  Counters counters;
  for (const Process& process : view.processes()) {
    ProcessLayout layout(view, process, writer, counters);
    RETURN_IF_ERROR(view.ForEachInOrder({.kinds = ~analysis::kHardwareKinds, .process = &process},
                                        [&](const Process&, const rocprofd_record_t& record) {
                                          layout.Add(record);
                                          return writer.Commit();
                                        }));
    layout.Finish();
    RETURN_IF_ERROR(ForEachWave(view, process, [&](const TimedWave& wave) {
      layout.AddWave(wave);
      return writer.Commit();
    }));
  }
  return writer.Commit();
}

std::string_view CategoryOf(const Slice& slice) {
  if (slice.role == Slice::Role::kEvent) return analysis::KindName(slice.record->kind);
  if (slice.role == Slice::Role::kWave) return "wave";
  return slice.role == Slice::Role::kLaunch ? "launch" : "unfinished";
}

std::string NameForRole(const Process& process, const Slice& slice) {
  if (slice.role == Slice::Role::kLaunch) return "launch";
  if (slice.role == Slice::Role::kWave) return "wave";
  return fmt::format("{}: {}", analysis::StatusName(analysis::UnfinishedStatusOf(*slice.record)),
                     Printable(process.catalog->NameOf(*slice.record)));
}

}  // namespace rocprofd::exporters
