// A program that works for us, such as ssh. It ends with this object or this process, and not by
// Ctrl-C, after which we may still need it. An ssh tunnel or a query of Slurm owns it.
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
  // Its standard streams. Where one is kKept, it reads nothing, and what it writes is kept.
  static constexpr int kKept = -1;
  struct Streams {
    int input = kKept;
    int output = kKept;
    int errors = kKept;
  };

  // NOT_FOUND if PATH has no such program.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const std::vector<std::string>& command,
                                                      Streams streams);
  ~Child();

  // Its exit status as a shell gives it, unless it outlasts `timeout_ns`.
  std::optional<int> Wait(uint64_t timeout_ns) const;
  void Signal(int number) const;

  std::string KeptOutput() const;
  // The last few lines that do not have `noise` in them, as one.
  std::string KeptErrors(std::string_view noise = {}) const;

 private:
  Child() = default;

  UniqueFd output_;
  UniqueFd errors_;
  pid_t pid_ = 0;
  std::shared_future<int> status_;
  // The kernel ties a child's life to the thread that started it.
  std::thread parent_;
};

}  // namespace rocprofd::client
