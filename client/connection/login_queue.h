// Has logins that pass through one ssh server take turns, for all the threads of this process. By
// default sshd drops some connections once ten have yet to authenticate.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>

namespace rocprofd::client {

class LoginQueue {
 public:
  // One login's turn, for as long as this lives.
  class Turn {
   public:
    // Gives up at `deadline_ns`, or when the server has let nobody in for `patience_ns`.
    Turn(LoginQueue& queue, uint64_t deadline_ns, uint64_t patience_ns);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    bool has_come() const { return has_come_; }
    void NoteSuccess();

   private:
    LoginQueue& queue_;
    bool has_come_ = false;
    std::list<uint64_t>::iterator place_;
  };

  // The result lives for ever.
  static LoginQueue& Of(const std::string& server);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<uint64_t> began_ns_;  // Of the logins that are under way, the latest last.
  uint64_t succeeded_ns_ = 0;
};

}  // namespace rocprofd::client
