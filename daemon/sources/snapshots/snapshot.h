// Fills one session's recordings from the processes' histories. The session owns it, on the event
// loop's thread.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture/time_span.h"
#include "daemon/process/flight_recorder.h"
#include "daemon/sessions/source.h"

namespace rocprofd::daemon {

class Snapshot final : public Source {
 public:
  struct Plan {
    uint64_t last_ns = 0;  // 0 takes all there is.
    // The time from which it counts back. Otherwise that is now, or the end of each process.
    std::optional<uint64_t> at_ns;
    std::string cause;
  };

  Snapshot(Plan plan, Processes& processes, const FlightRecorder& recorder)
      : plan_(std::move(plan)), processes_(processes), recorder_(recorder) {}

  void Begin(SourceContext& session) override { asked_ns_ = session.recording.start_ns; }
  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  void RequestStop(SourceContext& session) override;

  Usage usage() const override;
  // Also sets the time that the session covers.
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  enum class Stage {
    kAwaitingAgents,  // Agents take a second to find a restarted daemon.
    kMatchingNames,
    kSyncing,
    kCutting,  // This is quick, since blocks are shared and not copied.
    kCopying,
    kDone,
  };

  struct Chosen {
    std::shared_ptr<Process> process;
    Process::Sync sync;
  };

  // One process's excerpt, on its way into its recording.
  struct Part {
    Excerpt excerpt;
    Interval time;
    Recording& recording;
    std::optional<Catalog> names;  // It is set once the part is being copied.
  };

  void Choose(SourceContext& session);
  void NoteUnknownProcesses(const Selector& selector);
  void Cut(const Chosen& chosen, SourceContext& session);
  // Returns false once all of the part has been copied.
  bool CopySome(Part& part);
  void AddShortfall(std::string sentence);

  const Plan plan_;
  Processes& processes_;
  const FlightRecorder& recorder_;
  Stage stage_ = Stage::kAwaitingAgents;
  uint64_t asked_ns_ = 0;
  uint64_t sync_deadline_ns_ = 0;
  std::deque<Chosen> chosen_;
  std::deque<Part> parts_;
  capture::TimeSpan span_;
  std::vector<std::string> shortfalls_;
  capture::ColumnDecoder decoder_;
  capture::RecordList records_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
