#include "daemon/sessions/kernel_filter.h"

#include <algorithm>

#include "capture/demangle.h"
#include "daemon/producers/loop_share.h"

namespace rocprofd::daemon {

KernelFilter::KernelFilter(const v1::Trace& trace)
    : include_(CompileRegex(trace.kernel_include_regex(), "").value_or(nullptr)),
      exclude_(CompileRegex(trace.kernel_exclude_regex(), "").value_or(nullptr)),
      iterations_(trace.kernel_iterations().begin(), trace.kernel_iterations().end()) {}

void KernelFilter::AddSymbol(const rocprofd_record_t& symbol) {
  if (keeps_all()) return;
  kernels_.try_emplace(abi::As<rocprofd_kernel_symbol_t>(symbol).kernel_id,
                       Kernel{std::string(abi::DataOf(symbol))});
}

bool KernelFilter::Keeps(uint32_t kernel_id) {
  // Kernels without a symbol count as one, with no name.
  Kernel& kernel = kernels_[Knows(kernel_id) ? kernel_id : 0];
  // A flood of costly names gets more records than it asked for, and not more of the loop's time.
  if (!kernel.matches && !LoopShare::IsOverdrawn()) {
    kernel.matches = NameMatches(std::exchange(kernel.name, {}));
  }
  const uint64_t iteration = ++kernel.dispatches;
  auto contains = [&](const v1::IterationRange& range) {
    return iteration >= range.first() && (range.last() == 0 || iteration <= range.last());
  };
  return kernel.matches.value_or(true) &&
         (iterations_.empty() || std::ranges::any_of(iterations_, contains));
}

bool KernelFilter::NameMatches(const std::string& mangled) const {
  if (!include_ && !exclude_) return true;
  const std::string demangled = capture::Demangle(mangled);
  auto found_by = [&](const Regex& regex) {
    return Finds(regex, mangled) || Finds(regex, demangled);
  };
  return (!include_ || found_by(include_)) && !(exclude_ && found_by(exclude_));
}

}  // namespace rocprofd::daemon
