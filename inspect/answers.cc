#include "inspect/answers.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "daemon/host/inspector_protocol.h"
#include "inspect/elf_image.h"
#include "inspect/loaded_code.h"
#include "inspect/queue_finder.h"
#include "rocprofd/abi/launchers.h"

namespace rocprofd::inspect {
namespace {

template <typename Message>
void Write(const Message& message, const Output& output) {
  output({reinterpret_cast<const char*>(&message), message.header.size});
}

std::optional<uint32_t> NumberIn(std::string_view environment, const std::string& name) {
  while (!environment.empty() && !name.empty()) {
    const std::string_view entry = environment.substr(0, environment.find('\0'));
    environment.remove_prefix(std::min(entry.size() + 1, environment.size()));
    if (!entry.starts_with(name + "=")) continue;
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(entry.begin() + name.size() + 1, entry.end(), number);
    return error == std::errc() && end == entry.end() ? std::optional(number) : std::nullopt;
  }
  return std::nullopt;
}

// Calls `visit` once for each code object that holds any of the addresses.
void ForEachCodeObject(Target& target, const std::set<uint64_t>& addresses,
                       const std::function<void(const CodeObject&)>& visit) {
  if (addresses.empty()) return;
  LoadedCode loaded(target);
  std::optional<CodeObject> code;
  for (const uint64_t address : addresses) {
    if (code && code->Holds(address)) continue;
    code = loaded.At(address);
    if (code) visit(*code);
  }
}

// Returns nothing unless the whole file can be read. The buffer grows by steps, since the file's
// size is only the process's claim.
std::optional<std::string> ReadWhole(const Bytes& file) {
  constexpr uint64_t kStep = 1 << 20;
  std::string bytes;
  for (uint64_t done = 0; done < file.size(); done = bytes.size()) {
    bytes.resize(done + std::min(kStep, file.size() - done));
    if (!file.Read(done, &bytes[done], bytes.size() - done)) return std::nullopt;
  }
  return bytes;
}

daemon::FoundCode Describe(const CodeObject& code) {
  // The start of a file has its symbols and their sizes, and most often all of its code.
  constexpr uint64_t kHashedBytes = 1 << 20;
  const std::string start = ReadWhole(code.file.Part(0, kHashedBytes)).value_or("");
  daemon::FoundCode found{.load_base = code.load_base,
                          .load_size = code.load_size,
                          .load_delta = code.load_delta,
                          .file_bytes = code.file.size(),
                          .fingerprint = std::hash<std::string>()(code.uri + start)};
  abi::SetText(found.uri, code.uri);
  return found;
}

}  // namespace

void WriteRank(std::string_view environment, const Output& output) {
  for (const abi::Launcher& launcher : abi::kLaunchers) {
    const std::optional<uint32_t> rank = NumberIn(environment, launcher.rank);
    if (!rank) continue;
    const uint32_t world_size = NumberIn(environment, launcher.world_size).value_or(0);
    return Write(daemon::FoundRank{.rank_plus_one = *rank + 1, .world_size = world_size}, output);
  }
}

void WriteQueues(Target& target, size_t count, std::span<const uint64_t> hints,
                 const Output& output) {
  std::set<uint64_t> kernel_objects;
  std::map<uint64_t, std::string> names;
  size_t written = 0;
  for (abi::QueueView& queue : FindQueues(target, count, hints)) {
    if (!agent::ViewRing(target, queue)) continue;
    Write(queue, output);
    ++written;
    for (const abi::PacketView& packet :
         std::span(queue.packets, queue.passed_count + queue.live_count)) {
      if (packet.kernel_object == 0) continue;
      kernel_objects.insert(packet.kernel_object);
      names.try_emplace(packet.kernel_object);
    }
  }
  ForEachCodeObject(target, kernel_objects, [&](const CodeObject& code) {
    NameKernels(code.file, code.load_delta, names);
  });
  for (const auto& [kernel_object, name] : names) {
    abi::KernelName message{.kernel_object = kernel_object};
    message.Set(name);
    if (!name.empty()) Write(message, output);
  }
  Write(abi::QueuesEnd{.missed_queues = static_cast<uint32_t>(count - std::min(written, count))},
        output);
}

void WriteCode(Target& target, std::span<const uint64_t> addresses, const Output& output) {
  uint64_t room = daemon::kMaxInspectedCodeBytes;
  ForEachCodeObject(target, {addresses.begin(), addresses.end()}, [&](const CodeObject& code) {
    const daemon::FoundCode found = Describe(code);
    if (room < sizeof found || found.file_bytes > room - sizeof found) return;
    const std::optional<std::string> bytes = ReadWhole(code.file);
    if (!bytes) return;
    room -= sizeof found + bytes->size();
    Write(found, output);
    output(*bytes);
  });
}

void WriteFingerprints(Target& target, std::span<const uint64_t> addresses, const Output& output) {
  ForEachCodeObject(target, {addresses.begin(), addresses.end()},
                    [&](const CodeObject& code) { Write(Describe(code), output); });
}

}  // namespace rocprofd::inspect
