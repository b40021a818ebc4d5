// The descriptor through which the driver tells this process of one GPU's events. DriverEvents owns
// it, under the runtime's lock.
//
// The application may close descriptors that it does not own, and its next file then gets the
// number. So this one is recognised before each use.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rocprofd::agent {

class SmiDescriptor {
 public:
  SmiDescriptor() = default;
  SmiDescriptor(const SmiDescriptor&) = delete;
  ~SmiDescriptor() { Close(); }

  // `kfd` is /dev/kfd.
  void Open(int kfd, uint32_t gpu_id);
  void Close();
  int fd() const { return fd_; }

  // Once IsOpen() has returned false, or any call has failed, the descriptor stays closed.
  bool IsOpen();
  bool Subscribe(uint64_t mask);
  // Returns no bytes if there is nothing more.
  std::string_view Read(std::span<char> buffer);

 private:
  // Descriptors without a file share one inode, and only their link in /proc tells them apart.
  struct Identity {
    bool operator==(const Identity&) const = default;

    dev_t device = 0;
    ino_t inode = 0;
    std::string link;
  };

  Identity Identify() const;

  int fd_ = -1;
  Identity identity_;
};

}  // namespace rocprofd::agent
