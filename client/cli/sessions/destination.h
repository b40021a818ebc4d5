// Destination is where a recording goes: its capture, and the exports and the report that are made
// of that. A command that records owns it, on the main thread.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/sessions/capture_output.h"
#include "client/output/placeholders.h"

namespace rocprofd::cli {

// The output as the command line gives it.
struct OutputOptions {
  // Alone, -o is the capture's name. With a directory or formats, it is what all names begin with.
  std::optional<std::string> name;
  std::string directory;
  std::vector<std::string> formats;
  bool stats = false;

  bool any() const { return name || !directory.empty() || !formats.empty() || stats; }
};

class Destination {
 public:
  // Tries the capture's path, so that a bad one costs no work.
  static absl::StatusOr<std::unique_ptr<Destination>> Open(
      const OutputOptions& options, const std::vector<std::string>& command = {});
  Destination(const Destination&) = delete;
  // Removes the folders that it made only to try a name with our own pid.
  ~Destination();

  // Makes %pid% the command's instead of ours. It may replace capture().
  void OnCommandStarted(pid_t pid);

  CaptureOutput& capture() { return *capture_; }

  // Makes the exports and prints the report, if the capture has been written. Returns `recorded`,
  // unless that is a success and this fails. No Interrupts may exist meanwhile.
  Outcome Finish(Outcome recorded);

 private:
  struct Names {
    output::Path capture;
    output::Path prefix;  // The exports' names begin with this.
  };

  Destination(const OutputOptions& options, output::Launch launch)
      : options_(options), launch_(std::move(launch)) {}

  absl::StatusOr<Names> NamesFor(const output::Launch& launch) const;
  absl::Status OpenCapture(const output::Launch& launch);
  absl::Status MakeFolderOf(const output::Path& file);
  absl::Status Export(const std::string& format_name);

  const OutputOptions options_;
  output::Launch launch_;
  Names names_;
  std::vector<output::Path> made_folders_;  // A parent precedes its children.
  std::unique_ptr<CaptureOutput> capture_;
};

}  // namespace rocprofd::cli
