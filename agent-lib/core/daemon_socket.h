// The agent's end of the control socket. Only Connect(), SendWhenRoom() and Receive() can wait. The
// Agent owns it and uses it on its thread, except to end that thread, to report a GPU fault and in
// a forked child.
//
// Applications close descriptors that they did not open, and the number may then be reused for a
// file of theirs. So every use first checks that the descriptor is still our socket.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <span>
#include <string>

#include "rocprofd/abi/control.h"

namespace rocprofd::agent {

class DaemonSocket {
 public:
  enum class Event { kTimeout, kMessage, kClosed };

  bool Connect(const std::string& path);
  void Close();
  // Async-signal-safe.
  void CloseInForkedChild();
  // Ends the connection, and with it a Receive(). Other threads may call only this, Send() and
  // SendWhenRoom().
  void ShutDown();

  template <typename Message>
  bool Send(const Message& message) {
    return SendBytes(&message, sizeof message);
  }
  // Sends one message of a long answer, as many bytes as its header says. It first waits briefly
  // for the daemon to make room, which leaves room for the message after it too.
  template <typename Message>
  bool SendWhenRoom(const Message& message) {
    return AwaitRoom() && SendBytes(&message, message.header.size);
  }

  // After kMessage, packet() holds the message, and `passed_fd` is a descriptor to close, or -1.
  Event Receive(int timeout_ms, int& passed_fd);
  std::span<const char> packet() const { return {packet_, packet_size_}; }

 private:
  bool SendBytes(const void* bytes, size_t size);
  bool AwaitRoom();
  bool IsStillOurs() const;

  std::mutex mutex_;  // Keeps the descriptor from changing under another thread.
  std::atomic<int> fd_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  char packet_[abi::kMaxMessageBytes] = {};
  size_t packet_size_ = 0;
};

}  // namespace rocprofd::agent
