#include "agent-lib/libraries/redirections.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "agent-lib/libraries/loaded_object.h"

namespace rocprofd::agent {
namespace {

constexpr const TracedLibrary* kLibraries[] = {&kHip, &kHsa, &kRccl, &kRoctx};

// Enough for eight copies of HIP, as wheels bring their own.
constexpr size_t kMaxRedirections = 2048;
constexpr size_t kThunkBytes = 16;

// The variables below change only inside dl_iterate_phdr(), whose lock keeps threads apart.
constinit Redirection g_redirections[kMaxRedirections] = {};
constinit std::atomic<size_t> g_redirection_count = 0;
constinit unsigned long long g_loads_seen = 0;

constinit std::atomic<bool> g_sees_loads = false;
constinit std::atomic<abi::KindSet> g_failed_kinds = 0;
constinit std::mutex g_report_mutex;

// Thunk N hands redirection N to its probe. A call's arguments
// and stack stay as they are. It is written here so that no code is made at run time.
[[gnu::used]] void DefineThunks() {
  asm(R"(
    .pushsection .text.thunks, "ax"
    .balign 16
    .hidden rocprofd_thunks
    .globl rocprofd_thunks
    rocprofd_thunks:
    .set number, 0
    .rept %c[count]
      endbr64
      mov $number, %%r11d
      jmp 1f
      .balign 16
      .set number, number + 1
    .endr
    1:
    imul $%c[size], %%r11, %%r11
    lea %c[table](%%rip), %%r10
    add %%r10, %%r11
    movq %%r11, %%xmm0
    jmp *(%%r11)
    .popsection)" ::[count] "i"(kMaxRedirections),
      [size] "i"(sizeof(Redirection)), [table] "i"(g_redirections));
}
extern "C" const char rocprofd_thunks[];

uintptr_t ThunkOf(const Redirection& redirection) {
  return reinterpret_cast<uintptr_t>(rocprofd_thunks) +
         (&redirection - g_redirections) * kThunkBytes;
}

std::span<const Redirection> Redirections() { return {g_redirections, g_redirection_count}; }

// Whether `object` is such a library, and its symbols are still its own.
bool IsUnredirected(const LoadedObject& object, const TracedLibrary& library) {
  if (object.FindFunction(library.identifying_symbol) == nullptr) return false;
  for (const TracedFunction& function : library.functions) {
    if (const Elf64_Sym* symbol = object.FindFunction(function.symbol)) {
      return RedirectionAt(reinterpret_cast<void*>(object.base() + symbol->st_value)) == nullptr;
    }
  }
  return false;
}

// A library that is closed and opened again mostly returns to its old addresses.
const Redirection* FindOrAdd(const LoadedObject& object, const TracedFunction& function,
                             uintptr_t original) {
  for (const Redirection& known : Redirections()) {
    if (known.original == original && known.function == &function) return &known;
  }
  if (g_redirection_count == kMaxRedirections) return nullptr;
  Redirection& added = g_redirections[g_redirection_count];
  added = {function.probe(), original, &function, object.begin(), object.end()};
  ++g_redirection_count;
  return &added;
}

bool RedirectSymbols(const LoadedObject& object, const TracedLibrary& library) {
  bool all = true;
  for (const TracedFunction& function : library.functions) {
    Elf64_Sym* symbol = object.FindFunction(function.symbol);
    if (symbol == nullptr) continue;
    const Redirection* redirection = FindOrAdd(object, function, object.base() + symbol->st_value);
    // The sum that the loader makes of it wraps around.
    all &= redirection != nullptr &&
           object.Store(&symbol->st_value, ThunkOf(*redirection) - object.base());
  }
  return all;
}

// A binding is matched by name too, since a linker may have given several functions one address.
bool RedirectBindings(const LoadedObject& object) {
  const auto [lowest, highest] = std::ranges::minmax(Redirections(), {}, &Redirection::original);
  bool all = true;
  object.ForEachBinding([&, low = lowest.original, high = highest.original](const char* name,
                                                                            uint64_t* word) {
    uint64_t address;
    std::memcpy(&address, word, sizeof address);
    if (address < low || address > high) return;
    for (const Redirection& redirection : Redirections()) {
      if (redirection.original != address || std::strcmp(redirection.function->symbol, name) != 0)
        continue;
      all &= object.Store(word, ThunkOf(redirection));
    }
  });
  return all;
}

// If the agent was not preloaded, the runtime has loaded it into a running program, which may have
// addresses that we can no longer find. Only the libraries that we need ourselves would call us
// then.
bool WasPreloaded() {
  bool is_before_libc = false;
  ForEachObject([&](const dl_phdr_info& info) {
    const LoadedObject object(info);
    is_before_libc = object.Contains(reinterpret_cast<uintptr_t>(&WasPreloaded));
    return !is_before_libc && object.FindFunction("__libc_start_main") == nullptr;
  });
  return is_before_libc;
}

// The loader appends to its list, so the new objects are among the last `loads`.
void RedirectAmongLast(size_t loads, bool is_at_start) {
  size_t count = 0;
  ForEachObject([&](const dl_phdr_info&) { return ++count != 0; });
  auto for_each_new = [&](auto visit) {
    size_t left = count;
    ForEachObject([&](const dl_phdr_info& info) {
      if (left-- <= loads) visit(LoadedObject(info));
      return true;
    });
  };
  std::optional<abi::KindSet> found;
  for_each_new([&](const LoadedObject& object) {
    for (const TracedLibrary* library : kLibraries) {
      if (!IsUnredirected(object, *library)) continue;
      WipeProcessStateInChildren();
      found = found.value_or(0) | library->kinds;
      // A library that does not call us itself may have been in use since an earlier dlopen().
      const bool is_in_time = is_at_start || object.Imports("__gmon_start__");
      if (!RedirectSymbols(object, *library) || !is_in_time) g_failed_kinds |= library->kinds;
    }
  });
  if (!found || Redirections().empty()) return;
  for_each_new([&](const LoadedObject& object) {
    if (!RedirectBindings(object)) g_failed_kinds |= *found;
  });
}

}  // namespace

std::span<const TracedLibrary* const> TracedLibraries() { return kLibraries; }

void RedirectNewLibraries() {
  if (!g_sees_loads) g_sees_loads = WasPreloaded();
  if (!g_sees_loads) return;
  ForEachObject([](const dl_phdr_info& first) {
    const unsigned long long before = std::exchange(g_loads_seen, first.dlpi_adds);
    if (before != first.dlpi_adds) RedirectAmongLast(first.dlpi_adds - before, before == 0);
    return false;
  });
}

void ReportMissedLibraries() {
  for (const TracedLibrary* library : kLibraries) {
    if (!g_probes.WantsAnyOf(library->kinds)) continue;
    bool missed = g_failed_kinds & library->kinds;
    const std::lock_guard lock(g_report_mutex);
    ForEachObject([&](const dl_phdr_info& info) {
      const LoadedObject object(info);
      // A library that is going to call us is still being loaded.
      missed |=
          IsUnredirected(object, *library) && !(g_sees_loads && object.Imports("__gmon_start__"));
      return true;
    });
    if (missed) ReportUnseen(library->if_missed);
  }
}

void ForEachLoadedObject(const std::function<bool(const dl_phdr_info&)>& visit) {
  const std::lock_guard lock(g_report_mutex);
  // An exception that went through the loader would leave its lock held.
  std::exception_ptr thrown;
  ForEachObject([&](const dl_phdr_info& info) {
    try {
      return visit(info);
    } catch (...) {
      thrown = std::current_exception();
      return false;
    }
  });
  if (thrown) std::rethrow_exception(thrown);
}

void PauseReportsForFork() { g_report_mutex.lock(); }
void ResumeReportsAfterFork() { g_report_mutex.unlock(); }

uintptr_t OriginalBeside(const Redirection& known, uint16_t function_id) {
  for (const Redirection& other : Redirections()) {
    if (other.library_begin == known.library_begin && other.function->id == function_id)
      return other.original;
  }
  return 0;
}

const Redirection* RedirectionAt(const void* address) {
  const size_t offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(rocprofd_thunks);
  return offset / kThunkBytes < g_redirection_count ? &g_redirections[offset / kThunkBytes]
                                                    : nullptr;
}

}  // namespace rocprofd::agent
