#include "daemon/host/shared_reading.h"

#include <utility>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// A reading that has taken this long seems to hang, and no new request waits for it.
constexpr uint64_t kHangNs = 2 * kSecond;

}  // namespace

bool SharedReading::Request(DoneToken token, uint64_t now_ns) {
  const bool starts = current_ == nullptr;
  if (starts) began_ns_ = now_ns;
  std::shared_ptr<Tokens>& tokens = starts ? current_ : next_;
  if (!tokens) tokens = std::make_shared<Tokens>();
  if (token && now_ns < began_ns_ + kHangNs) tokens->push_back(std::move(token));
  return starts;
}

bool SharedReading::Finish(uint64_t now_ns) {
  const auto finished = std::exchange(current_, std::exchange(next_, nullptr));
  began_ns_ = now_ns;
  return current_ != nullptr;
}

}  // namespace rocprofd::daemon
