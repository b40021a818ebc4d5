// Child is a helper program such as ssh, squeue or py-spy. It ends with this object or with this
// process, but ignores Ctrl-C, after which we may still need it. Whoever starts it owns it, and may
// use it from any thread.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rocprofd::client {

class Child {
 public:
  // The child's standard streams. An input of kKept is empty, and an output of kKept is collected
  // in memory.
  static constexpr int kKept = -1;
  struct Streams {
    int input = kKept;
    int output = kKept;
    int errors = kKept;
  };

  // Fails with NOT_FOUND if PATH has no such program.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const std::vector<std::string>& command,
                                                      Streams streams);
  ~Child();

  // Returns the exit status as a shell gives it, or nothing if the child outlasts `timeout_ns`.
  std::optional<int> Wait(uint64_t timeout_ns) const;
  void Signal(int number) const;

  std::string KeptOutput() const;
  // Returns the last few lines of standard error that do not contain `noise`, joined into one.
  std::string KeptErrors(std::string_view noise = {}) const;

 private:
  Child() = default;

  UniqueFd output_;
  UniqueFd errors_;
  pid_t pid_ = 0;
  std::shared_future<int> status_;
  // The kernel ties a child's life to the thread that started it, so each child has such a thread.
  std::thread parent_;
};

}  // namespace rocprofd::client
