// Splits a gfx9 .att stream into tokens and gives each its time. What the instructions were is for
// AMD's decoder to say.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::thread_trace {

inline constexpr size_t kTokenTypes = 16;
// The tokens' names are part of the output formats.
inline constexpr std::string_view kTokenNames[kTokenTypes] = {
    "misc",        "timestamp", "register", "wave_start",         "wave_alloc",  "compute_register",
    "wave_end",    "event",     "event_cs", "event_gfx",          "instruction", "instruction_pc",
    "shader_data", "issue",     "counters", "privileged_register"};

struct Token {
  enum Type { kMisc = 0, kTimestamp = 1, kWaveStart = 3, kWaveEnd = 6, kCounters = 14 };
  enum MiscKind { kTimeReset = 1, kPacketLost = 2 };

  uint64_t bits;
  uint64_t cycle = 0;  // Of the shader clock, from the stream's start.

  uint64_t Field(unsigned first, unsigned width) const {
    return bits >> first & ((uint64_t{1} << width) - 1);
  }
  unsigned type() const { return Field(0, 4); }
  bool Is(MiscKind kind) const { return type() == kMisc && Field(13, 3) == kind; }
};

enum class Format { kUnknown, kGfx9, kRdna };

// Takes a stream in pieces of any size, in memory that does not grow with it.
class TokenParser {
 public:
  using Visitor = absl::FunctionRef<void(const Token&)>;

  // Visits nothing unless the format is gfx9.
  void Feed(std::string_view bytes, Visitor visit);
  void Finish(Visitor visit);

  // The format is known after the first 8 bytes.
  Format format() const { return format_; }
  uint64_t size() const { return size_; }
  // If the bytes so far cannot be all that the hardware wrote, returns where the last whole token
  // ends.
  std::optional<uint64_t> CutOffset() const;

 private:
  void TakeHeader();
  void Take(Token token, Visitor visit);
  void Release(Visitor visit);

  Format format_ = Format::kUnknown;
  uint64_t size_ = 0;
  // The first bytes of a header or a token.
  uint64_t partial_ = 0;
  unsigned partial_size_ = 0;

  uint64_t cycle_ = 0;
  std::optional<uint64_t> first_cycle_;  // On the timestamps' clock.
  // The tokens after a time reset wait for the timestamp that dates it.
  bool awaits_timestamp_ = false;
  std::vector<Token> waiting_;
};

}  // namespace rocprofd::thread_trace
