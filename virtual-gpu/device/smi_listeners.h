// The descriptors through which the driver tells of evictions, paging, throttling and resets, in
// lines of text. The Device owns them, and any thread may call it.
//
// Each is a FIFO in the node's shared directory, with its mask in a file beside it. So an event of
// the whole GPU reaches the listeners of other processes too.
#pragma once

#include <linux/kfd_ioctl.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

class SmiListeners {
 public:
  enum class Event : uint32_t {
    kVmFault = 1,
    kThermalThrottle = 2,
    kPreReset = 3,
    kPostReset = 4,  // The events up to this one go to every process.
    kMigrateStart = 5,
    kMigrateEnd = 6,
    kPageFaultStart = 7,
    kPageFaultEnd = 8,
    kQueueEviction = 9,
    kQueueRestore = 10,
    kUnmapFromGpu = 11,
  };

  explicit SmiListeners(const Node& node) : directory_(node.SharedDirectory()) {}

  // Returns 0 or an errno value.
  int Open(kfd_ioctl_smi_events_args& args);
  // Returns false if `fd` is not a listener. The write then goes to the kernel.
  bool WriteMask(int fd, const void* mask);

  // A listener without room for the line goes without it, and is not told.
  void Publish(uint32_t gpu_id, Event event, const char* format, ...)
      __attribute__((format(printf, 4, 5)));
  // The lines that `publish` publishes for the GPU arrive faster than any listener can read them.
  void PublishAtOnce(uint32_t gpu_id, const std::function<void()>& publish);
  // Counts one more such event of that GPU, over all processes.
  uint64_t Count(uint32_t gpu_id, Event event) const;

 private:
  struct Line {
    Event event;
    std::string text;
  };

  void Deliver(uint32_t gpu_id, std::span<const Line> lines);
  std::filesystem::path PrefixOf(uint32_t gpu_id) const;
  bool IsOwn(const std::filesystem::path& listener);

  // The lines that this thread holds back, while it is in PublishAtOnce().
  static thread_local std::vector<Line>* held_;

  const std::filesystem::path directory_;
  std::atomic<bool> has_opened_ = false;
  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, std::filesystem::path> own_;  // By the FIFO's inode.
};

}  // namespace rocprofd::vgpu
