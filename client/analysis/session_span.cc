#include "client/analysis/session_span.h"

#include <algorithm>

namespace rocprofd::analysis {
namespace {

bool HasQueueFromBefore(const CaptureView& view, uint64_t ns) {
  return std::ranges::any_of(view.processes(), [&](const Process& process) {
    return std::ranges::any_of(process.catalog->queues(), [&](const auto& queue) {
      return queue.second.record.start_ns < ns;
    });
  });
}

bool AnyHasGap(const CaptureView& view, v1::Gap gap) {
  return std::ranges::any_of(
      view.reader().session().completeness().processes(), [&](const v1::ProcessAccount& account) {
        return view.Keeps(account.process()) && std::ranges::count(account.gaps(), gap) != 0;
      });
}

}  // namespace

void Pauses::Add(const CaptureView& view, const Process& process) {
  // The flight recorder carries on through pauses, so a snapshot lacks nothing there.
  if (view.reader().session().config().has_snapshot() || process.catalog->pauses().empty()) return;
  for (const auto& [id, span] : process.catalog->pauses()) {
    if (span.length_ns() != 0) spans_.push_back(span);
  }
  JoinOverlaps(spans_);
}

const TimeSpan* Pauses::FirstIn(TimeSpan time) const {
  const auto pause = std::ranges::upper_bound(spans_, time.first_ns, {}, &TimeSpan::last_ns);
  return pause != spans_.end() && pause->first_ns < time.last_ns ? &*pause : nullptr;
}

SessionSpan FindSessionSpan(const CaptureView& view) {
  const v1::Session& session = view.reader().session();
  const v1::Trace& trace = session.config().trace();
  const bool has_evicted = session.completeness().evicted() != 0;
  const TimeSpan range = view.filter().range();
  SessionSpan span{.time = view.span()};
  if (session.has_started() && !has_evicted) {
    span.time.first_ns =
        std::min(span.time.first_ns, std::max(session.started().boottime_ns(), range.first_ns));
  }
  if (session.has_stopped()) {
    span.time.last_ns =
        std::max(span.time.last_ns, std::min(session.stopped().boottime_ns(), range.last_ns));
  }

  const bool saw_start = !has_evicted && !AnyHasGap(view, v1::GAP_JOINED_LATE) &&
                         !HasQueueFromBefore(view, session.started().boottime_ns());
  span.knows_beginning = saw_start || (!has_evicted && range.first_ns > view.origin_ns());
  Pauses pauses;
  for (const Process& process : view.processes()) pauses.Add(view, process);
  span.has_pauses = !pauses.empty();
  span.saw_start = saw_start && range.first_ns == 0 && !span.has_pauses;
  span.knows_end = (session.has_stopped() || !session.has_started()) &&
                   session.state() != v1::SESSION_STATE_INTERRUPTED &&
                   !AnyHasGap(view, v1::GAP_UNREAD);
  span.is_whole_run = span.saw_start && span.knows_end && !session.config().has_snapshot() &&
                      session.stop_reason() != v1::STOP_REASON_DURATION &&
                      range.last_ns == UINT64_MAX;
  span.omits_kernels = !view.filter().keeps_every_kernel() ||
                       !trace.kernel_include_regex().empty() ||
                       !trace.kernel_exclude_regex().empty() || !trace.kernel_iterations().empty();
  return span;
}

}  // namespace rocprofd::analysis
