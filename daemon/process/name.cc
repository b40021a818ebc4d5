#include "daemon/process/name.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "capture/demangle.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxShownBytes = 4 * kKB;
// A name also costs an entry in the catalog, and the heap's bookkeeping.
constexpr size_t kOverheadBytes = 128;

std::vector<uint64_t> WordsOf(const rocprofd_record_t& record) {
  std::vector<uint64_t> words(abi::TotalSize(record) / sizeof(uint64_t));
  std::memcpy(words.data(), &record, abi::TotalSize(record));
  return words;
}

}  // namespace

uint64_t NameKey(const rocprofd_record_t& record) {
  uint32_t id = 0;
  std::memcpy(&id, &record + 1, sizeof id);
  return NameKey(record.kind, id);
}

Name::Name(const rocprofd_record_t& record, NamePtr code_object, Tally tally)
    : words_(WordsOf(record)), code_object_(std::move(code_object)), tally_(std::move(tally)) {
  *tally_ += bytes();
}

uint64_t Name::bytes() const {
  return sizeof *this + words_.size() * sizeof(uint64_t) + kOverheadBytes;
}

std::string KernelNamer::NameOf(const NamePtr& kernel) {
  if (kernel == nullptr || kernel->text().empty()) return "(unknown kernel)";
  const std::lock_guard lock(kernel->mutex_);
  if (!kernel->demangled_.empty()) return kernel->demangled_;
  if (left_ns_ == 0) return Demangle(kernel->text());
  kernel->demangled_ = Demangle(kernel->text());
  *kernel->tally_ += kernel->demangled_.size();
  return kernel->demangled_;
}

std::string KernelNamer::Demangle(std::string_view symbol) {
  if (left_ns_ == 0) return ValidUtf8(symbol.substr(0, kMaxShownBytes));
  const uint64_t began_ns = abi::ReadNs(CLOCK_THREAD_CPUTIME_ID);
  std::string name = ValidUtf8(capture::Demangle(symbol).substr(0, kMaxShownBytes));
  left_ns_ -= std::min(left_ns_, abi::ReadNs(CLOCK_THREAD_CPUTIME_ID) - began_ns);
  return name;
}

}  // namespace rocprofd::daemon
