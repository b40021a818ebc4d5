// A LoginQueue limits how many logins pass through one ssh server at once, since by default sshd
// drops some connections once ten have yet to authenticate. There is one for each server, which all
// threads share and which is never destroyed.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>

namespace rocprofd::client {

class LoginQueue {
 public:
  // Staying under sshd's limit leaves room for other people's logins.
  static constexpr size_t kMaxAtOnce = 8;

  // A Slot entitles its owner to one login, for as long as it lives.
  class Slot {
   public:
    // Waits for a free slot. It gives up at `deadline_ns`, or once no login through the server has
    // succeeded for `stall_timeout_ns`.
    Slot(LoginQueue& queue, uint64_t deadline_ns, uint64_t stall_timeout_ns);
    ~Slot();
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;

    bool is_granted() const { return is_granted_; }
    void NoteSuccess();

   private:
    LoginQueue& queue_;
    bool is_granted_ = false;
    std::list<uint64_t>::iterator place_;
  };

  static LoginQueue& Of(const std::string& server);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<uint64_t> began_ns_;  // When each login that is under way began, in that order.
  uint64_t succeeded_ns_ = 0;
};

}  // namespace rocprofd::client
