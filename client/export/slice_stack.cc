#include "client/export/slice_stack.h"

#include <algorithm>
#include <cstring>
#include <ranges>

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

  // It may start inside the top slice and end after it. Of three explanations, take the one that
  // moves a time the least.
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

uint64_t SliceStack::Launch(const rocprofd_work_t& work, FlowId flow) {
  // From the outside in, so a HIP call is preferred to the HSA call that it made.
  auto call = std::ranges::find_if(open_, [&](const OpenSlice& slice) {
    const rocprofd_record_t& record = slice.record();
    const uint64_t cause = record.kind == ROCPROFD_KIND_HIP_CALL ? work.hip_correlation_id
                                                                 : work.record.correlation_id;
    return analysis::IsCall(record.kind) && cause != 0 && record.correlation_id == cause;
  });
  if (call == open_.end()) {
    const uint64_t now_ns = analysis::BeganAt(work.record);
    Place(OpenSlice(work.record, Slice::Role::kLaunch, now_ns, now_ns));
    call = open_.end() - 1;
  }
  call->flows.push_back(flow);
  call->is_pinned = true;
  return call->start_ns;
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
  written_until_ns_ = top.end_ns;
  open_.pop_back();
  if (!open_.empty()) open_.back().is_pinned = true;
}

void SliceStack::CloseAll() { CloseUpTo(UINT64_MAX); }

}  // namespace rocprofd::exporters
