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
  const uint32_t id = abi::As<rocprofd_kernel_symbol_t>(symbol).kernel_id;
  const std::string_view name = abi::DataOf(symbol);
  if (kernels_.try_emplace(id, Kernel{std::string(name)}).second) name_bytes_ += name.size();
}

void KernelFilter::ForgetKernelsThatNeverRan() {
  absl::erase_if(kernels_, [&](const auto& entry) {
    if (entry.second.dispatches != 0) return false;
    name_bytes_ -= entry.second.name.size();
    return true;
  });
  kernels_.rehash(0);
}

bool KernelFilter::Keeps(uint32_t kernel_id) {
  // Kernels without a symbol count as one, with no name.
  Kernel& kernel = kernels_[Knows(kernel_id) ? kernel_id : 0];
  // A flood of costly names gets more records than it asked for, and not more of the loop's time.
  if (!kernel.matches && !LoopShare::IsOverdrawn()) {
    name_bytes_ -= kernel.name.size();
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
