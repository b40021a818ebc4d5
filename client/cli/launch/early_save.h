// EarlySave writes the capture so far when a command is slow to end after SIGTERM. Schedulers
// follow that signal with a SIGKILL to every process, which would otherwise leave no capture.
//
// `run` owns it while its command runs, and must leave the session and the output alone meanwhile:
// it saves on a thread of its own.
#pragma once

#include <thread>

#include "client/cli/sessions/capture_output.h"

namespace rocprofd::cli {

class EarlySave {
 public:
  EarlySave(merge::ClusterSession& session, CaptureOutput& output)
      : session_(session), output_(output) {}

  // Call it for each signal that the command gets.
  void OnSignal(int number);

 private:
  merge::ClusterSession& session_;
  CaptureOutput& output_;
  std::jthread saver_;
};

}  // namespace rocprofd::cli
