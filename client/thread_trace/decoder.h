// Runs AMD's trace decoder, which follows each wave of a stream through its code. The library is
// loaded only when needed, and stays until the process ends. A command or an exporter owns the
// Decoder, and uses it on one thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/pc_sampling/symbolizer.h"
#include "client/thread_trace/decoder_abi.h"

namespace rocprofd::thread_trace {

// What a stream holds besides its waves.
struct StreamEvents {
  uint64_t gfx_version = 0;
  uint64_t clock_frequency = 0;
  std::vector<decoder::Occupancy> occupancy;
  std::vector<decoder::Counters> counters;
  std::vector<decoder::Clocks> clocks;
  // What the decoder could not do, each as the start of a sentence.
  std::set<std::string> problems;
};

class Decoder {
 public:
  // Returns null if there is no instruction at that PC.
  using FindInstruction = absl::FunctionRef<const analysis::Location*(decoder::Pc)>;
  using VisitWave = absl::FunctionRef<absl::Status(const decoder::Wave&)>;

  // Fails with NOT_FOUND if no decoder is installed. The error says how to get one.
  static absl::StatusOr<Decoder> Load();

  // Fails only if `visit` does. A stream that cannot be decoded is reported in the `problems`.
  absl::StatusOr<StreamEvents> Parse(std::string stream, FindInstruction find,
                                     VisitWave visit) const;

 private:
  explicit Decoder(decoder::ParseData* parse) : parse_(parse) {}

  decoder::ParseData* parse_;
};

}  // namespace rocprofd::thread_trace
