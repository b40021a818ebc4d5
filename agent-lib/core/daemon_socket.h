// The agent's end of the control socket. Only Connect(), SendWhenRoom() and Receive() can wait.
// The Agent owns it and uses it on its thread, except to end that thread and in a forked child.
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
  // Ends the connection, and with it a Receive(). Only this and Send() may be called beside the
  // thread that does the rest.
  void ShutDown();

  template <typename Message>
  bool Send(const Message& message) {
    return SendBytes(&message, sizeof message);
  }
  // For one of a long answer's messages, on the agent's thread. It sends as many bytes as the
  // header says, and waits briefly for the daemon to make room, also for the message after it.
  template <typename Message>
  bool SendWhenRoom(const Message& message) {
    return AwaitRoom() && SendBytes(&message, message.header.size);
  }

  // After kMessage, packet() holds it, and `passed_fd` is a descriptor to close, or -1.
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
