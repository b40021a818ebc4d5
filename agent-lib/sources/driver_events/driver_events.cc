#include "agent-lib/sources/driver_events/driver_events.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {
namespace {

// The driver's queue of lines has one of these sizes, and nothing tells which.
constexpr size_t kSmallQueueBytes = 1024, kLargeQueueBytes = 8192;

constexpr uint64_t MaskOf(std::initializer_list<SmiId> ids) {
  uint64_t mask = 0;
  for (const SmiId id : ids) mask |= uint64_t{1} << (static_cast<uint32_t>(id) - 1);
  return mask;
}
constexpr uint64_t kRareEvents = MaskOf(
    {SmiId::kThrottle, SmiId::kResetBegins, SmiId::kResetEnds, SmiId::kEviction, SmiId::kRestore});
constexpr uint64_t kPagingEvents =
    MaskOf({SmiId::kMigrationBegins, SmiId::kMigrationEnds, SmiId::kPageFaultBegins,
            SmiId::kPageFaultEnds, SmiId::kUnmap});

// An older driver accepts any mask, and tells only of throttling and resets.
bool TellsOfProcesses(int kfd) {
  constexpr unsigned long kGetVersionIoctl = 0x80084B01;
  constexpr uint32_t kFirstMinor = 10;
  struct {
    uint32_t major, minor;
  } version = {};
  return ioctl(kfd, kGetVersionIoctl, &version) == 0 &&
         (version.major > 1 || version.minor >= kFirstMinor);
}

void WriteDriverEvent(const rocprofd_driver_event_t& event, std::string_view data) {
  if (!TryWrite(event.record, data.data())) CountDrops(ROCPROFD_KIND_DRIVER_EVENT, 1);
}

}  // namespace

DriverEvents::Listener::Listener(uint32_t its_gpu_id)
    : gpu_id(its_gpu_id), stream(its_gpu_id, WriteDriverEvent) {}

void DriverEvents::SetProbes(const abi::Probes& probes) {
  Read(/*last_look=*/true);
  Guarded([&] {
    if (!(probes.kinds & abi::KindBit(ROCPROFD_KIND_DRIVER_EVENT))) {
      listeners_.clear();
      buffer_ = std::vector<char>();
      return;
    }
    OpenMissing();
    bool hears_all = !driver_is_old_;
    for (Listener& listener : listeners_) {
      hears_all &=
          listener.descriptor.Subscribe(kRareEvents | (probes.paging_events ? kPagingEvents : 0));
      if (!probes.paging_events) listener.stream.ForgetPaging();
    }
    if (!hears_all) ReportUnseen(abi::Unseen::kNoDriverEvents);
  });
}

void DriverEvents::OpenMissing() {
  buffer_.resize(kLargeQueueBytes);
  if (listeners_.empty()) {
    for (const Device& device : devices_.all()) {
      if (device.gpu_id != 0) listeners_.emplace_back(device.gpu_id);
    }
  }
  auto is_open = [](Listener& listener) { return listener.descriptor.IsOpen(); };
  if (std::ranges::all_of(listeners_, is_open)) return;
  // A second descriptor leads to the same process in the driver.
  const int kfd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (kfd < 0) return;
  driver_is_old_ = !TellsOfProcesses(kfd);
  for (Listener& listener : listeners_) {
    if (!is_open(listener)) listener.descriptor.Open(kfd, listener.gpu_id);
  }
  close(kfd);
}

bool DriverEvents::Read(bool last_look) {
  if (listeners_.empty()) return false;
  bool had_events = false;
  Guarded([&] {
    // The clock is read first, so that whatever ended before it is among the lines that are read.
    const uint64_t now_ns = abi::BoottimeNs();
    polled_.clear();
    for (const Listener& listener : listeners_) {
      polled_.push_back({.fd = listener.descriptor.fd(), .events = POLLIN});
    }
    had_events = poll(polled_.data(), polled_.size(), /*timeout=*/0) > 0;
    for (size_t i = 0; i < listeners_.size(); ++i) {
      if (polled_[i].fd >= 0 && (polled_[i].revents != 0 || last_look)) Drain(listeners_[i]);
      if (last_look) listeners_[i].stream.Cut(now_ns);
    }
  });
  return had_events;
}

// One read takes all that the driver holds.
void DriverEvents::Drain(Listener& listener) {
  const std::string_view bytes = listener.descriptor.Read(buffer_);
  const bool understood = listener.stream.Feed(bytes, abi::BoottimeNs());
  if (!WasFull(bytes.size()) && understood && listener.descriptor.fd() >= 0) return;
  listener.stream.GiveUp();
  ReportUnseen(abi::Unseen::kDriverEventsLost);
}

// The driver drops a line that does not fit, and does not count it.
bool DriverEvents::WasFull(size_t bytes_read) {
  has_large_queue_ |= bytes_read > kSmallQueueBytes;
  return bytes_read + SmiStream::kMaxLineBytes >
         (has_large_queue_ ? kLargeQueueBytes : kSmallQueueBytes);
}

}  // namespace rocprofd::agent
