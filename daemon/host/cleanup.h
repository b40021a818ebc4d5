// Makes sure that a change to a GPU is undone, even if the daemon or the agent is killed. Whatever
// uses the hardware owns the Cleanup, on its own thread.
//
// The daemon locks a note in its state directory, and a rocprofd-cleanup child waits for that lock.
// The child gets it when the daemon gives it up or dies, and then undoes what the note says. If
// both are killed, the note is left for FinishCleanups().
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"
#include "base/units.h"
#include "daemon/host/leftover.h"

namespace rocprofd::daemon {

// The daemon waits this long for a child, which gives up by itself a second earlier.
inline constexpr uint64_t kCleanupTimeoutNs = (kCleanupDeadlineSeconds + 1) * kSecond;

// Destroying a Cleanup has the effect of Start().
class Cleanup {
 public:
  enum class Progress { kPending, kDone, kFailed };

  // Starts a child that waits, with an empty note.
  static absl::StatusOr<std::unique_ptr<Cleanup>> StandBy(const std::string& state_dir);

  // Does StandBy() and Note() at once. Call it before the hardware is touched.
  static absl::StatusOr<std::unique_ptr<Cleanup>> Arrange(const std::string& state_dir,
                                                          const Leftover& leftover);

  // Writes what is to be undone. Call it only once.
  absl::Status Note(const Leftover& leftover) { return WriteNote(note_.get(), leftover); }

  // Tells the child that there is nothing to undo after all. Returns false if the note cannot be
  // erased, in which case the child will act.
  bool Cancel();
  void Start() { note_.Reset(); }
  bool has_started() const { return !note_; }
  // Whether the child has had its one attempt, and has logged the outcome.
  bool has_ended() const { return *progress_ != Progress::kPending; }

 private:
  Cleanup() = default;

  UniqueFd note_;
  std::shared_ptr<const std::atomic<Progress>> progress_;
};

// Undoes what an earlier daemon's notes say, and waits for that, until the deadline at most. The
// caller must have the state directory to itself.
absl::Status FinishCleanups(const std::string& state_dir);

}  // namespace rocprofd::daemon
