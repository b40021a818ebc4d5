#include "capture/demangle.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <deque>
#include <memory>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own.
#include <libiberty/demangle.h>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

// The demangler's stack grows with its input.
constexpr size_t kMaxSymbolBytes = 8 << 10;

constexpr int kOptions = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

constexpr timespec kMaxCpuTime{.tv_nsec = 10'000'000};

struct Output {
  char text[abi::kMaxNameBytes];
  size_t size;
  sigjmp_buf give_up;
};

constinit std::atomic<bool> g_time_is_limited = false;
// This points to the output while the thread is in the demangler, and is null otherwise.
constinit thread_local std::atomic<Output*> g_output = nullptr;

// Sends its thread SIGVTALRM when that has used kMaxCpuTime.
class CpuAlarm {
 public:
  CpuAlarm() {
    sigevent event{.sigev_signo = SIGVTALRM, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = gettid();
    exists_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  }
  ~CpuAlarm() {
    if (exists_) timer_delete(timer_);
  }

  // The timer repeats, in case the first signal comes before the demangler has begun.
  bool Start() { return Set({kMaxCpuTime, kMaxCpuTime}); }
  void Stop() { Set({}); }

 private:
  bool Set(itimerspec when) { return exists_ && timer_settime(timer_, 0, &when, nullptr) == 0; }

  timer_t timer_{};
  bool exists_;
};

enum class Result { kDone, kRefused, kGaveUp };

// A few hundred bytes can expand to terabytes, so __cxa_demangle, which cannot be stopped, will not
// do. `print` must allocate nothing and take no lock, so that it is safe to jump out of anywhere.
template <typename Print>
Result PrintInto(Output& output, Print print) {
  const demangle_callbackref append = [](const char* piece, size_t size, void* opaque) {
    auto& into = *static_cast<Output*>(opaque);
    if (size > sizeof into.text - into.size) siglongjmp(into.give_up, 1);
    into.size += std::string_view(piece, size).copy(into.text + into.size, size);
  };
  output.size = 0;
  if (sigsetjmp(output.give_up, /*savemask=*/0) != 0) {
    g_output = nullptr;
    return Result::kGaveUp;
  }
  g_output = &output;
  const int printed = print(append);
  g_output = nullptr;
  return printed != 0 ? Result::kDone : Result::kRefused;
}

CpuAlarm& ThreadAlarm() {
  thread_local CpuAlarm alarm;
  return alarm;
}

template <typename Print>
Result PrintInTime(Output& output, Print print) {
  if (!g_time_is_limited) return PrintInto(output, print);
  const Result result = ThreadAlarm().Start() ? PrintInto(output, print) : Result::kGaveUp;
  ThreadAlarm().Stop();
  return result;
}

Result DemangleInto(const std::string& symbol, int options, Output& output) {
  return PrintInTime(output, [&](demangle_callbackref append) {
    return cplus_demangle_v3_callback(symbol.c_str(), options, append, &output);
  });
}

// Since version 18, clang may declare a template's parameter before its argument: "Tn" and a type,
// "Tk" and a concept, "Tt" and a template's own parameters, or "Tp" and one of those for a pack.
// libiberty knows none of them. So each gives way to the code of a decimal type, which no GPU has,
// and is parsed as further arguments. That keeps later back references right. Those arguments are
// then cut out of the parsed tree.
void MaskDeclarations(std::string& symbol) {
  for (size_t at = 0; (at = symbol.find('T', at)) != std::string::npos; ++at) {
    const std::string_view rest = std::string_view(symbol).substr(at);
    if (rest.starts_with("TpTn") || rest.starts_with("TpTk")) symbol.replace(at, 2, "Dd");
    if (rest.starts_with("Tn") || rest.starts_with("Tk")) symbol.replace(at, 2, "De");
    const size_t end = rest.starts_with("TtT") ? rest.find_first_not_of("Typ", 2) : rest.npos;
    if (end != rest.npos && rest[end] == 'E') {
      symbol.replace(at, end, "DeJ" + std::string(end - 3, 'i'));
    }
  }
}

// libiberty does not know _BitInt either, in which Composable Kernel keeps its 8-bit floats. "DB8_"
// becomes the identifier "3B8_", which has the same length and is renamed in the tree.
void MaskBitIntegers(std::string& symbol) {
  for (size_t at = 0; (at = symbol.find('D', at)) != std::string::npos; ++at) {
    if (symbol[at + 1] != 'B' && symbol[at + 1] != 'U') continue;
    const size_t end = symbol.find_first_not_of("0123456789", at + 2);
    if (end != std::string::npos && end > at + 2 && end - at < 10 && symbol[end] == '_') {
      symbol[at] = '0' + (end - at);
    }
  }
}

void RenameBitInteger(demangle_component& name, std::deque<std::string>& spellings) {
  const std::string_view code(name.u.s_name.s, name.u.s_name.len);
  if (code.data()[-1] != 'D' || code.size() < 3 || !code.ends_with('_')) return;
  const std::string& spelling = spellings.emplace_back(fmt::format(
      "{}_BitInt({})", code[0] == 'U' ? "unsigned " : "", code.substr(1, code.size() - 2)));
  cplus_demangle_fill_name(&name, spelling.data(), spelling.size());
}

bool BeginsWith(const demangle_component* arguments, const char* builtin_type) {
  demangle_component wanted{};
  const demangle_component* const first = arguments->u.s_binary.left;
  return first != nullptr && first->type == DEMANGLE_COMPONENT_BUILTIN_TYPE &&
         cplus_demangle_fill_builtin_type(&wanted, builtin_type) != 0 &&
         first->u.s_builtin.type == wanted.u.s_builtin.type;
}

void CutDeclaration(demangle_component& arguments) {
  const demangle_component* rest = &arguments;
  if (BeginsWith(rest, "decimal64")) rest = rest->u.s_binary.right;
  if (rest == nullptr || !BeginsWith(rest, "decimal128")) return;
  rest = rest->u.s_binary.right;
  if (rest != nullptr) rest = rest->u.s_binary.right;
  if (rest != nullptr) arguments.u.s_binary = rest->u.s_binary;
}

// `masked` is `original` with some codes replaced, and perhaps with more at its end.
Result DemangleMasked(std::string masked, std::string_view original, int options, Output& output) {
  // The parser that returns its tree allocates, so it must be known to end.
  if (DemangleInto(masked, options, output) == Result::kGaveUp) return Result::kGaveUp;
  void* memory = nullptr;
  demangle_component* const root = cplus_demangle_v3_components(masked.c_str(), options, &memory);
  const std::unique_ptr<void, decltype(&free)> owner(memory, free);
  if (root == nullptr) return Result::kRefused;
  // The tree points into the text for its identifiers, which may have held such codes by chance.
  std::ranges::copy(original, masked.begin());
  std::deque<std::string> spellings;
  // The tree's nodes lie in one array, each after its children.
  for (auto* node = static_cast<demangle_component*>(memory); node <= root; ++node) {
    if (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST) CutDeclaration(*node);
    if (node->type != DEMANGLE_COMPONENT_NAME) continue;
    const auto [name, size] = node->u.s_name;
    if (name <= masked.data() || name >= masked.data() + masked.size()) continue;
    if (name + size > masked.data() + original.size()) return Result::kRefused;
    RenameBitInteger(*node, spellings);
  }
  return PrintInTime(output, [&](demangle_callbackref append) {
    return cplus_demangle_print_callback(options, root, append, &output);
  });
}

// Parsing a concept as a type shifts all later back references but the first. The others are
// spoilt, so that a name that needs one is refused rather than misread.
void SpoilReferences(std::string& masked, size_t from) {
  for (size_t at = from; (at = masked.find('S', at)) != std::string::npos; ++at) {
    const size_t end = masked.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at + 1);
    if (end != std::string::npos && end > at + 1 && masked[end] == '_') masked[at] = '!';
  }
}

// "Q" begins a requires clause, after the parameters or the template's arguments. It is dropped,
// and whatever follows it, as are the parameters of a template with a concept.
Result DemangleNewer(const std::string& symbol, Output& output) {
  constexpr int kMaxClauses = 8;
  std::string masked = symbol;
  MaskDeclarations(masked);
  MaskBitIntegers(masked);
  const bool is_masked = masked != symbol;
  const size_t first_concept = symbol.find("Tk");
  size_t clause = symbol.find('Q');
  SpoilReferences(masked, first_concept);

  Result result = Result::kRefused;
  if (is_masked) result = DemangleMasked(masked, symbol, kOptions | DMGL_PARAMS, output);
  if (result == Result::kRefused && std::min(first_concept, clause) != std::string::npos) {
    result = DemangleMasked(masked, symbol, kOptions, output);
  }
  for (int i = 0; i < kMaxClauses && result == Result::kRefused && clause != std::string::npos;
       ++i) {
    result = DemangleMasked(masked.substr(0, clause) + "EE",
                            std::string_view(symbol).substr(0, clause), kOptions, output);
    clause = symbol.find('Q', clause + 1);
  }
  return result;
}

}  // namespace

std::string Demangle(std::string_view symbol_untrusted) {
  std::string symbol(symbol_untrusted);
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return symbol;
  thread_local const auto output = std::make_unique_for_overwrite<Output>();
  Result result = DemangleInto(symbol, kOptions | DMGL_PARAMS, *output);
  if (result == Result::kRefused) result = DemangleNewer(symbol, *output);
  return result == Result::kDone ? std::string(output->text, output->size) : symbol;
}

void LimitDemanglingTime() {
  struct sigaction action {};
  action.sa_flags = SA_NODEFER | SA_RESTART;  // The jump restores no mask.
  action.sa_handler = [](int) {
    if (Output* output = g_output) siglongjmp(output->give_up, 1);
  };
  sigaction(SIGVTALRM, &action, nullptr);
  g_time_is_limited = true;
}

}  // namespace rocprofd::capture
