#include "agent-lib/libraries/hidden_libraries.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>

#include "agent-lib/core/guarded.h"
#include "agent-lib/libraries/loaded_object.h"
#include "agent-lib/libraries/object_file.h"
#include "agent-lib/libraries/redirections.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

// A few of a framework's libraries have tens of megabytes of names each, perhaps on a network's
// disk, and every process of every job would read them.
constexpr uint64_t kMaxNameBytesOfProgram = 64 << 20;
constexpr uint64_t kMaxNameBytesOfLibrary = 4 << 20;

// hipcc gives this section to whatever has kernels, along with a call that registers them with HIP.
constexpr std::string_view kKernelsSection = ".hipFatBinSegment";

// This avoids stdio, whose malloc() would cost the agent's thread an arena.
std::string ReadOwnMaps() {
  const int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return "";
  std::string maps;
  Guarded([&] {
    char piece[4096];
    for (ssize_t size = 0; (size = read(fd, piece, sizeof piece)) > 0;) maps.append(piece, size);
  });
  close(fd);
  return maps;
}

// A program that exports its own copy of a library still calls that without the loader's help.
abi::KindSet CalledDirectlyBy(const LoadedObject& program) {
  abi::KindSet kinds = 0;
  for (const TracedLibrary* library : TracedLibraries()) {
    if (library->kinds == 0 || !program.FindFunction(library->identifying_symbol)) continue;
    std::vector<uintptr_t> originals;
    for (const TracedFunction& function : library->functions) {
      const Elf64_Sym* symbol = program.FindFunction(function.symbol);
      const void* address =
          symbol ? reinterpret_cast<void*>(program.base() + symbol->st_value) : nullptr;
      if (const Redirection* redirection = RedirectionAt(address))
        originals.push_back(redirection->original);
    }
    std::ranges::sort(originals);
    if (program.BranchesToAnyOf(originals)) kinds |= library->kinds;
  }
  return kinds;
}

}  // namespace

void HiddenLibraries::Report(int max_ms) {
  auto is_wanted = [](const TracedLibrary* library) { return g_probes.WantsAnyOf(library->kinds); };
  if (std::ranges::none_of(TracedLibraries(), is_wanted)) return;
  const int error = errno;
  const NoCancellation no_cancellation;
  const uint64_t deadline_ns = abi::BoottimeNs() + max_ms * uint64_t{1'000'000};
  for (; abi::BoottimeNs() < deadline_ns; usleep(1000)) {
    if (is_searching_.exchange(true)) continue;
    Guarded([&] { Search(deadline_ns); });
    is_searching_ = false;
    break;
  }
  for (const TracedLibrary* library : TracedLibraries()) {
    if (is_wanted(library) && (hidden_ & library->kinds)) ReportUnseen(library->if_missed);
  }
  errno = error;
}

void HiddenLibraries::Search(uint64_t deadline_ns) {
  std::vector<Object> objects;
  std::optional<LoadedObject> program;
  unsigned long long loads = 0, in_all_namespaces = 0;
  ForEachLoadedObject([&](const dl_phdr_info& info) {
    loads = info.dlpi_adds;
    in_all_namespaces = info.dlpi_adds - info.dlpi_subs;
    if (loads == loads_searched_) return false;
    const LoadedObject loaded(info);
    Object& object = objects.emplace_back(Object{info.dlpi_name, loaded.begin(), loaded.end()});
    for (const TracedLibrary* library : TracedLibraries()) {
      if (loaded.FindFunction(library->identifying_symbol)) object.exported |= library->kinds;
    }
    object.is_program = objects.size() == 1 && object.path.empty();
    if (object.is_program) {
      object.path = "/proc/self/exe";
      program.emplace(loaded);
    }
    return true;
  });
  if (objects.empty()) return;
  if (in_all_namespaces != objects.size()) AddOtherNamespaces(objects);
  for (const Object& object : objects) {
    if (abi::BoottimeNs() >= deadline_ns) return;
    const size_t hash = std::hash<std::string>()(object.path) + object.is_in_other_namespace;
    if (!paths_searched_.insert(hash).second) continue;
    hidden_ |= HiddenIn(object) | (object.is_program ? CalledDirectlyBy(*program) : 0);
  }
  loads_searched_ = loads;
}

// The loader lists only its caller's namespace, so the others are the rest of the mapped code.
void HiddenLibraries::AddOtherNamespaces(std::vector<Object>& objects) {
  const std::string maps = ReadOwnMaps();
  for (size_t at = 0, end = 0; (end = maps.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string_view text = std::string_view(maps).substr(at, end - at);
    const size_t path = text.find('/');
    const uintptr_t start = strtoul(&maps[at], nullptr, 16);
    auto is_there = [&](const Object& each) { return start >= each.begin && start < each.end; };
    if (path == std::string_view::npos || text.find(" r-xp ") > path ||
        std::ranges::any_of(objects, is_there)) {
      continue;
    }
    objects.push_back({.path = std::string(text.substr(path)), .is_in_other_namespace = true});
  }
}

abi::KindSet HiddenLibraries::HiddenIn(const Object& object) {
  if (object.path.find('/') == std::string::npos) return 0;  // The vDSO has no file.
  const ObjectFile file(object.path.c_str(),
                        object.is_program ? kMaxNameBytesOfProgram : kMaxNameBytesOfLibrary);
  std::vector<std::string_view> names;
  for (const TracedLibrary* library : TracedLibraries())
    names.push_back(library->identifying_symbol);
  abi::KindSet defined = 0;
  for (const uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    if (table == SHT_DYNSYM && !object.is_in_other_namespace) continue;
    for (const auto& [index, symbol] : file.FindSymbols(table, names))
      defined |= IsDefinedFunction(symbol) ? TracedLibraries()[index]->kinds : 0;
  }
  // A stripped file has HIP linked in if it has kernels, and yet does not import the function that
  // registers them.
  if (file.HasSection(kKernelsSection) && file.LacksDynamicSymbol(kHip.identifying_symbol))
    defined |= kHip.kinds;
  return defined & ~object.exported;
}

}  // namespace rocprofd::agent
