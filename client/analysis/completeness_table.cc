#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {
namespace {

std::string_view Describe(int gap) {
  // By v1::Gap.
  constexpr std::string_view kWords[] = {"unknown",
                                         "no agent",
                                         "passive agent",
                                         "joined late",
                                         "disconnected",
                                         "corrupt data",
                                         "gone unseen",
                                         "outlived the session",
                                         "range ends dropped",
                                         "over the memory quota",
                                         "unread records",
                                         "code objects",
                                         "an untraced queue",
                                         "unknown packets",
                                         "unseen copies",
                                         "an unknown runtime",
                                         "dispatches' times"};
  static_assert(std::size(kWords) == v1::Gap_ARRAYSIZE);
  return kWords[v1::Gap_IsValid(gap) ? gap : v1::GAP_UNSPECIFIED];
}

bool WasSeen(const v1::ProcessAccount& account) {
  return std::ranges::none_of(account.gaps(), [](int gap) {
    return gap == v1::GAP_NO_AGENT || gap == v1::GAP_PASSIVE_AGENT || gap == v1::GAP_GONE_UNSEEN;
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
  std::ranges::transform(account.gaps(), gaps.begin(), Describe);
  const std::string& host = account.process().hostname();
  return {fmt::format("{}{}{}", host, host.empty() ? "" : "-", account.process().pid()),
          account.process().name(),
          std::to_string(produced),
          std::to_string(delivered),
          std::to_string(dropped),
          gaps.empty() ? "-" : fmt::to_string(fmt::join(gaps, ", "))};
}

}  // namespace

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
