// Lets a caller learn when several asynchronous steps have all ended. Each step keeps a copy of the
// token, and the callback runs on the thread that destroys the last copy.
#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace rocprofd::daemon {

using DoneToken = std::shared_ptr<void>;

inline DoneToken WhenDone(std::function<void()> done) {
  return {new bool, [done = std::move(done)](const bool* token) {
            delete token;
            done();
          }};
}

}  // namespace rocprofd::daemon
