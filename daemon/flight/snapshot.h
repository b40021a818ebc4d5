#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "daemon/flight/flight_recorder.h"
#include "daemon/sessions/recording.h"

namespace rocprofd::daemon {

// Fills one session's recordings from the flight recorder.
//
//   Begin() --(agents have answered)--> histories are cut --(a slice in each Tick())--> done
class Snapshot {
 public:
  // Gives a process its recording, or null if the session has too many.
  using AddRecording = absl::FunctionRef<Recording*(const v1::Process&)>;

  // `config` is normalized. `why` is empty unless the daemon takes it by itself.
  static absl::StatusOr<std::unique_ptr<Snapshot>> Create(const v1::SessionConfig& config,
                                                          const FlightRecorder& recorder,
                                                          std::string why);

  // Returns the programs that it is of.
  std::vector<ProgramId> Begin(const Selector& selector, uint64_t now_ns);
  // Copies nothing unless the disk `has_room`. Returns when it is due again.
  uint64_t Tick(uint64_t now_ns, bool has_room, AddRecording add_recording);
  bool done() const { return cut_ && parts_.empty(); }

  const std::string& stop_message() const { return stop_message_; }
  // Sets the time that the session covers, and adds the problems that only a snapshot can have.
  void Describe(v1::Session& session) const;

 private:
  struct Awaited {
    std::shared_ptr<History> history;
    uint64_t sync;
  };
  struct Part {
    Excerpt excerpt;
    Recording& recording;
  };

  Snapshot(const FlightRecorder& recorder, uint64_t last_ns, std::string stop_message)
      : recorder_(recorder), last_ns_(last_ns), stop_message_(std::move(stop_message)) {}

  void NoteUnknownProcesses(const Selector& selector);
  void Cut(AddRecording add_recording);
  void CopyOldest(HeldBlocks& blocks, uint64_t from_ns, Recording& recording);

  const FlightRecorder& recorder_;
  const uint64_t last_ns_;
  const std::string stop_message_;
  uint64_t asked_ns_ = 0;
  std::vector<Awaited> awaited_;
  std::vector<LostProcess> lost_;
  bool cut_ = false;
  std::deque<Part> parts_;
  capture::TimeSpan span_;
  std::vector<std::string> shortfalls_;
  capture::ColumnDecoder decoder_;
  capture::RecordList records_;
};

}  // namespace rocprofd::daemon
