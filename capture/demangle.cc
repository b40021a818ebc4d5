#include "capture/demangle.h"

#include <csetjmp>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own.
#include <libiberty/demangle.h>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

// The demangler's stack grows with its input.
constexpr size_t kMaxSymbolBytes = 8 << 10;

struct Output {
  std::string text;
  std::jmp_buf too_long;
};

// A few hundred bytes can expand to terabytes, so __cxa_demangle, which cannot be stopped, will not
// do. This entry point allocates nothing, so it is safe to jump out of.
bool DemangleInto(const char* symbol, Output& output) {
  if (setjmp(output.too_long) != 0) return false;
  auto append = [](const char* piece, size_t size, void* opaque) {
    auto& into = *static_cast<Output*>(opaque);
    if (into.text.size() + size > abi::kMaxNameBytes) std::longjmp(into.too_long, 1);
    into.text.append(piece, size);
  };
  return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                    &output) != 0;
}

}  // namespace

std::string Demangle(std::string_view symbol_untrusted) {
  std::string symbol(symbol_untrusted);
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return symbol;
  Output output;
  return DemangleInto(symbol.c_str(), output) ? output.text : symbol;
}

}  // namespace rocprofd::capture
