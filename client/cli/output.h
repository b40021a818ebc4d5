// How rocprofctl prints. Results go to standard output; everything else goes to standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::output {
class StagedFile;
}

namespace rocprofd::cli {

// Prints "rocprofctl: message" on standard error, with control characters spelt out.
void Say(std::string_view message);

// If `file` is standard output, sends there nothing else from now on: what we or our children
// print goes to standard error.
void KeepPrintsOutOf(const output::StagedFile& file);
// Tells the user if a file that has been published had to take another name.
void SayIfRenamed(const output::StagedFile& file);

// The JSON has the .proto's field names, and 64-bit numbers as strings.
std::string ToJson(const google::protobuf::Message& message);
void PrintJson(const google::protobuf::Message& message);

// Turns "AGENT_STATE_RECORDING" into "recording", given the prefix "AGENT_STATE_".
std::string EnumWord(std::string_view name, std::string_view prefix);

// Returns a phrase such as "host_trap every 1000 us".
std::string DescribeSampling(const v1::PcSampling& setting);

// Returns "SIGKILL", or "signal 70" for a number that has no name.
std::string SignalName(uint32_t number);

// Returns "NAMESPACE/NAME", or the pod's uid if the daemon has not found its name.
std::string PodName(const v1::Pod& pod);

// Returns $COLUMNS, or else the width of the terminal on standard output, or else 0.
size_t TerminalColumns();

// Returns the whole characters that fit in `columns` bytes. No character is wider than it has
// bytes.
std::string Cut(std::string text, size_t columns);
// Works like Cut(), but ends a text that was too long in "...". `columns` must be at least 3.
std::string CutWithEllipsis(const std::string& text, size_t columns);

// Says what a capture lacks, if anything, and returns kExitDone or kExitIncomplete.
int SayCompleteness(const v1::Completeness& completeness, uint64_t events);

// A Table prints aligned columns. Its cells may hold any bytes.
class Table {
 public:
  // A heading that starts with '>' is that of a column of numbers, which is aligned to the right.
  explicit Table(const std::vector<std::string>& headings);

  void AddRow(const std::vector<std::string>& cells);
  std::vector<std::string> ToLines() const;
  void Print() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rocprofd::cli
