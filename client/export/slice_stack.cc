#include "client/export/slice_stack.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "capture/streams.h"

namespace rocprofd::exporters {
namespace {

uint64_t Excess(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

}  // namespace

SliceStack::OpenSlice::OpenSlice(const rocprofd_record_t& event, Slice::Role as, uint64_t from_ns,
                                 uint64_t to_ns)
    : words(abi::TotalSize(event) / sizeof(uint64_t)),
      role(as),
      start_ns(from_ns),
      end_ns(std::max(from_ns, to_ns)) {
  std::memcpy(words.data(), &event, abi::TotalSize(event));
}

bool SliceStack::Push(const rocprofd_record_t& record) {
  OpenSlice slice(record, Slice::Role::kEvent, record.start_ns, record.end_ns);
  CloseUpTo(slice.start_ns);

  // The slice may start inside the top slice and end after it. It is then that slice's child,
  // successor or parent, whichever needs a time to be moved the least.
  std::vector<OpenSlice> children;
  bool fits = true;
  while (!open_.empty() && slice.end_ns > open_.back().end_ns) {
    const OpenSlice& top = open_.back();
    const uint64_t as_child = slice.end_ns - top.end_ns;
    const uint64_t as_successor = Excess(top.end_ns, slice.start_ns);
    const uint64_t as_parent = top.is_pinned ? UINT64_MAX : Excess(slice.start_ns, top.start_ns);
    const uint64_t least = std::min({as_child, as_successor, as_parent});
    fits = least <= kMaxTrimNs;
    if (!fits) break;
    if (least == as_parent) {
      children.push_back(std::move(open_.back()));
      open_.pop_back();
    } else if (least == as_successor && children.empty()) {
      CloseTop();
    } else if (as_child <= kMaxTrimNs) {
      slice.end_ns = top.end_ns;
    } else {
      fits = false;
      break;
    }
  }
  if (fits) Place(std::move(slice));
  for (OpenSlice& child : std::views::reverse(children)) Place(std::move(child));
  return fits;
}

SliceStack::Launched SliceStack::Launch(const rocprofd_work_t& work, FlowId& last_flow) {
  const bool is_pytorch = style_ == Style::kPyTorch;
  const bool shares_flow =
      is_pytorch && work.hip_correlation_id != 0 && capture::GraphNodeOf(work.record).graph_id != 0;
  if (shares_flow && work.hip_correlation_id == graph_call_) return graph_launch_;

  // The search goes from the outside in, so a HIP call is preferred to the HSA call that it made.
  auto call = std::ranges::find_if(open_, [&](const OpenSlice& slice) {
    const rocprofd_record_t& record = slice.record();
    const bool is_hip = record.kind == ROCPROFD_KIND_HIP_CALL;
    const uint64_t cause = is_hip ? work.hip_correlation_id : work.record.correlation_id;
    return analysis::IsCall(record.kind) && cause != 0 && record.correlation_id == cause &&
           (!is_pytorch || (is_hip && slice.flows.empty()));
  });
  if (call == open_.end()) {
    const uint64_t now_ns = analysis::BeganAt(work.record);
    Place(OpenSlice(work.record, Slice::Role::kLaunch, now_ns, now_ns));
    call = open_.end() - 1;
  }
  call->flows.push_back(++last_flow);
  call->is_pinned = true;
  const Launched launched{last_flow, call->start_ns};
  if (shares_flow) {
    graph_call_ = work.hip_correlation_id;
    graph_launch_ = launched;
  }
  return launched;
}

void SliceStack::AddToRange(const rocprofd_record_t& work, TrackId track) {
  const auto range = std::find_if(open_.rbegin(), open_.rend(), [&](const OpenSlice& slice) {
    return analysis::IsMarker(slice.record(), ROCPROFD_MARKER_NESTED_RANGE) &&
           slice.end_ns >= analysis::BeganAt(work);
  });
  if (range == open_.rend()) return;
  auto& spans = range->work_by_track;
  auto span = std::ranges::find(spans, track, [](const auto& each) { return each.first; });
  if (span == spans.end()) span = spans.insert(span, {track, {}});
  span->second.Include(work.start_ns);
  span->second.Include(work.end_ns);
}

void SliceStack::Place(OpenSlice slice) {
  slice.start_ns = std::max(slice.start_ns, written_until_ns_);
  CloseUpTo(slice.start_ns);
  slice.start_ns = std::max(slice.start_ns, written_until_ns_);
  if (!open_.empty()) {
    slice.start_ns = std::max(slice.start_ns, open_.back().start_ns + 1);
    slice.end_ns = std::min(slice.end_ns, open_.back().end_ns);
  }
  slice.end_ns = std::max(slice.end_ns, slice.start_ns);
  open_.push_back(std::move(slice));
}

void SliceStack::CloseUpTo(uint64_t now_ns) {
  while (!open_.empty() && open_.back().end_ns <= std::max(now_ns, open_.back().start_ns)) {
    CloseTop();
  }
}

void SliceStack::CloseTop() {
  const OpenSlice& top = open_.back();
  writer_.AddSlice(process_,
                   {&top.record(), top.role, track_, top.start_ns, top.end_ns, top.flows});
  for (const auto& [track, span] : top.work_by_track) {
    writer_.AddSlice(process_,
                     {&top.record(), Slice::Role::kRangeOnGpu, track, span.first_ns, span.last_ns});
  }
  written_until_ns_ = top.end_ns;
  open_.pop_back();
  if (!open_.empty()) open_.back().is_pinned = true;
}

void SliceStack::CloseAll() { CloseUpTo(UINT64_MAX); }

}  // namespace rocprofd::exporters
