// The table that says what a capture lacks, for each of its processes.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {
namespace {

bool WasSeen(const v1::ProcessAccount& account) {
  return std::ranges::none_of(account.gaps(), [](int gap) {
    return gap == v1::GAP_NO_AGENT || gap == v1::GAP_PASSIVE_AGENT || gap == v1::GAP_GONE_UNSEEN ||
           gap == v1::GAP_LOST_IN_RESTART;
  });
}

std::vector<std::string> RowOf(const v1::ProcessAccount& account) {
  uint64_t produced = 0, delivered = 0, dropped = 0;
  for (const v1::KindCount& count : account.counts()) {
    produced += count.produced();
    delivered += count.delivered();
    dropped += count.dropped();
  }
  std::vector<std::string_view> gaps(account.gaps_size());
  std::ranges::transform(account.gaps(), gaps.begin(), DescribeGap);
  const std::string& host = account.process().hostname();
  return {fmt::format("{}{}{}", host, host.empty() ? "" : "-", account.process().pid()),
          account.process().name(),
          std::to_string(produced),
          std::to_string(delivered),
          std::to_string(dropped),
          gaps.empty() ? "-" : fmt::to_string(fmt::join(gaps, ", "))};
}

}  // namespace

std::string_view DescribeGap(int gap) {
  constexpr std::pair<v1::Gap, std::string_view> kWords[] = {
      {v1::GAP_NO_AGENT, "no agent"},
      {v1::GAP_PASSIVE_AGENT, "passive agent"},
      {v1::GAP_JOINED_LATE, "joined late"},
      {v1::GAP_DISCONNECTED, "disconnected"},
      {v1::GAP_CORRUPT_DATA, "corrupt data"},
      {v1::GAP_GONE_UNSEEN, "gone unseen"},
      {v1::GAP_OUTLIVED_SESSION, "outlived the session"},
      {v1::GAP_RANGE_ENDS_DROPPED, "range ends dropped"},
      {v1::GAP_OVER_QUOTA, "over the memory quota"},
      {v1::GAP_UNREAD, "unread records"},
      {v1::GAP_CODE_MISSING, "code objects"},
      {v1::GAP_UNTRACED_QUEUE, "an untraced queue"},
      {v1::GAP_UNKNOWN_PACKET, "unknown packets"},
      {v1::GAP_UNSEEN_COPIES, "unseen copies"},
      {v1::GAP_UNKNOWN_RUNTIME, "an unknown runtime"},
      {v1::GAP_TIMES_TAKEN, "dispatches' times"},
      {v1::GAP_TOO_MANY_RANGES, "too many open ranges"},
      {v1::GAP_TOO_MUCH_IN_FLIGHT, "too much in flight"},
      {v1::GAP_LOST_IN_RESTART, "lost in a restart"},
      {v1::GAP_UNSEEN_CALLS, "HIP calls"},
      {v1::GAP_UNSEEN_MARKERS, "markers"},
      {v1::GAP_UNSEEN_COLLECTIVES, "collectives"},
      {v1::GAP_NO_ADDRESS_SPACE, "no address space"},
      {v1::GAP_PAUSES_MISSED, "some pauses"},
      {v1::GAP_NO_SCRATCH_EVENTS, "scratch memory events"},
      {v1::GAP_NO_DRIVER_EVENTS, "driver events"},
      {v1::GAP_DRIVER_EVENTS_LOST, "some driver events"},
  };
  for (const auto& [known, words] : kWords) {
    if (known == gap) return words;
  }
  return "unknown";
}

Section DescribeCompleteness(const CaptureView& view, const Report& report) {
  const v1::Completeness& completeness = view.reader().session().completeness();
  const uint64_t events = view.reader().event_count();
  Section section{!completeness.complete() ? "The capture is incomplete"
                  : events == 0            ? "The capture is empty"
                                           : "The capture is complete",
                  {">PID", "NAME", ">PRODUCED", ">DELIVERED", ">DROPPED", "MISSING"}};
  for (const v1::ProcessAccount& account : completeness.processes()) {
    section.rows.push_back(RowOf(account));
  }
  std::vector<std::string>& notes = section.notes;
  // A file that was cut off has lost the session's account.
  if (completeness.processes().empty()) {
    notes.push_back(fmt::format("The file holds {}.", Counted(events, "record")));
  } else {
    notes.push_back(fmt::format("{} expected, {} seen. {} produced, {} delivered, {} dropped.",
                                Counted(completeness.processes_size(), "process", "processes"),
                                std::ranges::count_if(completeness.processes(), WasSeen),
                                Counted(completeness.produced(), "record"),
                                completeness.delivered(), completeness.dropped()));
  }
  if (const v1::Session& session = view.reader().session();
      session.stop_reason() == v1::STOP_REASON_SNAPSHOT_TAKEN) {
    notes.push_back(
        fmt::format("It is from the flight recorder, since {}.", session.stop_message()));
  }
  if (view.reader().session().state() == v1::SESSION_STATE_RUNNING) {
    notes.emplace_back("Its session was still running when it was fetched.");
  }
  notes.insert(notes.end(), completeness.gpu_faults().begin(), completeness.gpu_faults().end());
  notes.insert(notes.end(), completeness.deaths().begin(), completeness.deaths().end());
  if (completeness.evicted() != 0) {
    notes.push_back(fmt::format("The buffer let go of its oldest {}.",
                                Counted(completeness.evicted(), "record")));
  }
  if (events == 0 && !completeness.empty_reason().empty()) {
    notes.push_back("Nothing was recorded: " + completeness.empty_reason());
  }
  notes.insert(notes.end(), completeness.problems().begin(), completeness.problems().end());
  for (const UntracedQueue& queue : report.untraced_queues) {
    notes.push_back(fmt::format("Queue {} of {} on GPU {} is untraced ({}), so its {} are absent.",
                                queue.queue_id, queue.process->Title(), queue.gpu->index(),
                                queue.reason, queue.is_for_copies ? "copies" : "dispatches"));
  }
  return section;
}

}  // namespace rocprofd::analysis
