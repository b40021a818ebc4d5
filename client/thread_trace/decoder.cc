#include "client/thread_trace/decoder.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <span>
#include <utility>

namespace rocprofd::thread_trace {
namespace {

constexpr char kDecoderName[] = "librocprof-trace-decoder.so";
// rocprofv3 reads this variable too.
constexpr char kDecoderVariable[] = "ROCPROF_ATT_LIBRARY_PATH";

std::vector<std::string> DecoderPaths() {
  auto in = [](const std::filesystem::path& folder) { return (folder / kDecoderName).string(); };
  if (const char* chosen = std::getenv(kDecoderVariable); chosen != nullptr && *chosen != '\0') {
    std::error_code absent;
    const std::filesystem::path path = std::filesystem::absolute(chosen, absent);
    return {std::filesystem::is_regular_file(path, absent) ? path.string() : in(path)};
  }
  std::vector<std::string> paths = {kDecoderName};
  if (const char* rocm = std::getenv("ROCM_PATH"); rocm != nullptr && *rocm == '/')
    paths.push_back(in(std::filesystem::path(rocm) / "lib"));
  paths.push_back(in("/opt/rocm/lib"));
  return paths;
}

struct Parsing {
  std::string stream;
  Decoder::FindInstruction find;
  Decoder::VisitWave visit;
  bool has_given_stream = false;
  StreamEvents events;
  absl::Status status;
};

uint64_t GiveStream(uint8_t** bytes, uint64_t* size, void* user) {
  auto& parsing = *static_cast<Parsing*>(user);
  *bytes = reinterpret_cast<uint8_t*>(parsing.stream.data());
  return *size = std::exchange(parsing.has_given_stream, true) ? 0 : parsing.stream.size();
}

// The decoder reads a branch's target from the end of the text, so nothing may be added to that.
decoder::Status GiveInstruction(char* text, uint64_t* instruction_size, uint64_t* text_size,
                                decoder::Pc pc, void* user) {
  const analysis::Location* location = static_cast<Parsing*>(user)->find(pc);
  if (location == nullptr) return decoder::kInvalidArgument;
  const std::string& instruction = location->instruction;
  if (std::exchange(*text_size, instruction.size()) < instruction.size())
    return decoder::kOutOfResources;
  instruction.copy(text, instruction.size());
  *instruction_size = location->size;
  return decoder::kSuccess;
}

std::string ProblemOf(decoder::Info info) {
  switch (info) {
    case decoder::kDataLost:
      return "the hardware lost packets";
    case decoder::kStitchIncomplete:
      return "the decoder could not follow every wave through its code";
    case decoder::kWaveIncomplete:
      return "the trace ended before every wave had";
  }
  return fmt::format("the decoder gave its warning {}", static_cast<uint32_t>(info));
}

template <typename Record>
void AppendRecords(std::vector<Record>& all, const void* records, uint64_t count) {
  const auto* first = static_cast<const Record*>(records);
  all.insert(all.end(), first, first + count);
}

decoder::Status TakeRecords(decoder::RecordType type, void* records, uint64_t count, void* user) {
  auto& parsing = *static_cast<Parsing*>(user);
  StreamEvents& events = parsing.events;
  switch (type) {
    case decoder::kGfxVersion:
      events.gfx_version = reinterpret_cast<uintptr_t>(records);
      break;
    case decoder::kOccupancy:
      AppendRecords(events.occupancy, records, count);
      break;
    case decoder::kCounters:
      AppendRecords(events.counters, records, count);
      break;
    case decoder::kWave:
      for (const decoder::Wave& wave : std::span(static_cast<decoder::Wave*>(records), count)) {
        if (parsing.status.ok()) parsing.status = parsing.visit(wave);
      }
      break;
    case decoder::kInfo:
      for (const decoder::Info info : std::span(static_cast<decoder::Info*>(records), count))
        events.problems.insert(ProblemOf(info));
      break;
    case decoder::kClocks:
      AppendRecords(events.clocks, records, count);
      break;
    case decoder::kClockFrequency:
      events.clock_frequency = *static_cast<const uint64_t*>(records);
      break;
  }
  return parsing.status.ok() ? decoder::kSuccess : decoder::kError;
}

}  // namespace

absl::StatusOr<Decoder> Decoder::Load() {
  const std::vector<std::string> paths = DecoderPaths();
  for (const std::string& path : paths) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (void* parse = library ? dlsym(library, "rocprof_trace_decoder_parse_data") : nullptr)
      return Decoder(reinterpret_cast<decoder::ParseData*>(parse));
    // The loader's message begins with the path unless it is another file that is missing.
    const char* error = dlerror();
    const std::string_view why = error != nullptr ? error : "";
    if (!why.starts_with(path + ": cannot open shared object file"))
      return absl::FailedPreconditionError(fmt::format("cannot use {}: {}", path, why));
  }
  return absl::NotFoundError(fmt::format(
      "AMD's trace decoder is not {}; it comes with ROCm 7.13, or set {} to the folder with {}",
      paths.size() == 1 ? "at " + paths[0] : "installed", kDecoderVariable, kDecoderName));
}

absl::StatusOr<StreamEvents> Decoder::Parse(std::string stream, FindInstruction find,
                                            VisitWave visit) const {
  Parsing parsing{std::move(stream), find, visit};
  decoder::Status status = decoder::kInvalidShaderData;
  // This entry point lets the library's own exceptions through.
  try {
    status = parse_(GiveStream, TakeRecords, GiveInstruction, &parsing);
  } catch (const std::exception& error) {
    parsing.events.problems.insert(fmt::format("the decoder failed with '{}'", error.what()));
    status = decoder::kSuccess;
  }
  RETURN_IF_ERROR(parsing.status);
  if (status != decoder::kSuccess) {
    parsing.events.problems.insert(
        status == decoder::kInvalidShaderData
            ? "the decoder does not know the format"
            : fmt::format("the decoder failed with status {}", static_cast<uint32_t>(status)));
  }
  return std::move(parsing.events);
}

}  // namespace rocprofd::thread_trace
