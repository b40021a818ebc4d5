// ProcessIndex lists the flight recorder's processes in the state directory. Their records end with
// the daemon, and by this list the next one can say whose are missing. The flight recorder owns it,
// on the event loop's thread; the disk's thread writes the file.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "daemon/flight/history.h"
#include "daemon/flight/lost_process.h"
#include "daemon/worker.h"

namespace rocprofd::daemon {

class ProcessIndex {
 public:
  // Reads what the last daemon left at `path`. An ended process counts for `keep_ns`.
  ProcessIndex(std::string path, uint64_t keep_ns, Worker& disk);

  const std::vector<LostProcess>& lost() const { return lost_; }
  // For a process whose agent has connected again. Its new history says that it joined late.
  void Forget(uint64_t process_key);

  // Call it regularly. It writes the file if the processes have changed; unless the call `is_last`,
  // only once the previous write is done.
  void Update(std::span<const std::shared_ptr<History>> histories, uint64_t now_ns,
              bool is_last = false);

 private:
  const std::string path_;
  Worker& disk_;
  std::vector<LostProcess> lost_;
  size_t saved_hash_ = 0;
  // So that a slow disk is not handed one list after another.
  const std::shared_ptr<std::atomic<bool>> is_writing_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace rocprofd::daemon
