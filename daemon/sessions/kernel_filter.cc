#include "daemon/sessions/kernel_filter.h"

#include <algorithm>

#include "capture/demangle.h"

namespace rocprofd::daemon {
namespace {

// Each limit is several seconds of the busiest program.
constexpr size_t kMaxWaiting = 1 << 18;
constexpr size_t kMaxKernels = 1 << 18;
// An agent may make ids up. The ids beyond the limit all stand for this one kernel, whose
// dispatches are dropped.
constexpr uint32_t kExcessKernel = ~uint32_t{0};

}  // namespace

absl::StatusOr<KernelChoice> KernelChoice::Compile(const v1::Trace& trace) {
  KernelChoice choice{
      .iterations = {trace.kernel_iterations().begin(), trace.kernel_iterations().end()}};
  ASSIGN_OR_RETURN(choice.include,
                   CompileRegex(trace.kernel_include_regex(), "kernel include regex"));
  ASSIGN_OR_RETURN(choice.exclude,
                   CompileRegex(trace.kernel_exclude_regex(), "kernel exclude regex"));
  return choice;
}

bool KernelChoice::MatchesName(std::string_view mangled) const {
  const std::string demangled = capture::Demangle(mangled);
  auto found_by = [&](const Regex& regex) {
    return Finds(regex, mangled) || (demangled != mangled && Finds(regex, demangled));
  };
  return (!include || found_by(include)) && !(exclude && found_by(exclude));
}

bool KernelChoice::HasIteration(uint64_t iteration) const {
  return std::ranges::any_of(iterations, [&](const v1::IterationRange& range) {
    return iteration >= range.first() && (range.last() == 0 || iteration <= range.last());
  });
}

KernelFilter::Kernel& KernelFilter::KernelOf(uint32_t kernel_id, const Catalog* names) {
  if (const auto found = kernels_.find(kernel_id); found != kernels_.end()) return found->second;
  if (kernels_.size() >= kMaxKernels) return kernels_[kExcessKernel] = {Verdict::kUnknown};
  Kernel& kernel = kernels_[kernel_id];
  if (!choice_.has_patterns()) {
    kernel.verdict = Verdict::kKept;
    return kernel;
  }
  if (names != nullptr) kernel.name = names->FindKernel(kernel_id);
  // Code that was not loaded through HSA's loader has the id 0, and an empty name.
  if (kernel.name || kernel_id == 0) StartMatching(kernel_id, kernel);
  return kernel;
}

void KernelFilter::StartMatching(uint32_t kernel_id, Kernel& kernel) {
  kernel.verdict = Verdict::kPending;
  loop_.Offload(
      queue_, lifetime_,
      [choice = KernelChoice{choice_.include, choice_.exclude}, name = kernel.name] {
        return choice.MatchesName(name ? name->text() : "");
      },
      [this, kernel_id](bool matches) {
        Kernel& matched = kernels_.at(kernel_id);
        matched.verdict = matches ? Verdict::kKept : Verdict::kLeftOut;
        if (!matches) matched.name = nullptr;
        PassWaiting();
        if (std::exchange(is_giving_up_, false)) GiveUpOnNames();
        output_.OnVerdict();
      });
}

std::optional<bool> KernelFilter::MatchesName(uint32_t kernel_id, const Catalog* names) {
  const Verdict verdict = KernelOf(kernel_id, names).verdict;
  if (verdict == Verdict::kAwaitsName || verdict == Verdict::kPending) return std::nullopt;
  return verdict == Verdict::kKept;
}

void KernelFilter::OnName(const NamePtr& kernel) {
  const auto found = kernels_.find(static_cast<uint32_t>(kernel->key()));
  if (found == kernels_.end()) return;
  auto& [id, awaiting] = *found;
  if (awaiting.verdict != Verdict::kAwaitsName && awaiting.verdict != Verdict::kUnknown) return;
  awaiting.name = kernel;
  StartMatching(id, awaiting);
}

void KernelFilter::OnSubmitted(const rocprofd_dispatch_t& dispatch, const Catalog* names) {
  // Matching starts now, so the verdict is mostly there before the dispatch's end.
  KernelOf(dispatch.kernel_id, names);
  if (!choice_.iterations.empty()) uncounted_.emplace_back(dispatch.work.id, dispatch.kernel_id);
}

void KernelFilter::Add(const rocprofd_dispatch_t& dispatch, const Catalog* names) {
  KernelOf(dispatch.kernel_id, names);
  if (waiting_.empty() && uncounted_.empty() && Pass(dispatch)) return;
  if (waiting_.size() < kMaxWaiting) return waiting_.push_back(dispatch);
  chosen_.erase(dispatch.work.id);
  output_.OnUndecided(1);
  GiveUpOnNames();
}

// Threads write to different chunks, so only the ids tell the order.
void KernelFilter::OnRoundEnd() {
  std::ranges::sort(uncounted_);
  for (const auto& [id, kernel_id] : uncounted_) {
    if (choice_.HasIteration(++KernelOf(kernel_id, nullptr).dispatches)) chosen_.insert(id);
  }
  uncounted_.clear();
  PassWaiting();
}

bool KernelFilter::Pass(const rocprofd_dispatch_t& dispatch) {
  Kernel& kernel = KernelOf(dispatch.kernel_id, nullptr);
  const bool is_chosen = choice_.iterations.empty() || chosen_.contains(dispatch.work.id);
  if (!is_chosen || kernel.verdict == Verdict::kLeftOut) {
    ++filtered_out_;
  } else if (kernel.verdict == Verdict::kKept) {
    output_.OnKept(dispatch, std::exchange(kernel.name, nullptr));
  } else if (kernel.verdict == Verdict::kUnknown) {
    output_.OnUndecided(1);
  } else {
    return false;
  }
  if (!choice_.iterations.empty()) chosen_.erase(dispatch.work.id);
  return true;
}

void KernelFilter::PassWaiting() {
  while (uncounted_.empty() && !waiting_.empty() && Pass(waiting_.front())) waiting_.pop_front();
}

// Only the first in line matters, since the others are looked at when their turn comes.
void KernelFilter::GiveUpOnNames() {
  for (PassWaiting(); uncounted_.empty() && !waiting_.empty(); PassWaiting()) {
    Kernel& kernel = KernelOf(waiting_.front().kernel_id, nullptr);
    if (kernel.verdict != Verdict::kAwaitsName) {
      is_giving_up_ = true;
      return;
    }
    kernel.verdict = Verdict::kUnknown;
  }
}

void KernelFilter::GiveUp() {
  OnRoundEnd();
  for (const rocprofd_dispatch_t& dispatch : std::exchange(waiting_, {})) {
    if (Pass(dispatch)) continue;
    chosen_.erase(dispatch.work.id);
    output_.OnUndecided(1);
  }
}

size_t KernelFilter::bytes() const {
  return kernels_.capacity() * (sizeof(Kernel) + sizeof(uint64_t)) +
         uncounted_.capacity() * sizeof uncounted_[0] + chosen_.capacity() * sizeof(uint64_t) +
         waiting_.size() * sizeof(rocprofd_dispatch_t);
}

}  // namespace rocprofd::daemon
