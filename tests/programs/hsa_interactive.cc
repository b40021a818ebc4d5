// Does what its standard input says, on the first GPU. Prints "ready" at first, then "ok" per line.
//
//   dispatch KERNEL COUNT   dispatches, and waits for the end
//   submit KERNEL COUNT     dispatches, and does not wait
//   calls COUNT             calls hsa_queue_load_read_index_relaxed, which nothing else here does
//   queue                   switches to a new queue; the old ones stay
//   reload [PATH]           destroys the executable, and loads it again or loads another
//   roctx PATH FUNCTION     loads that library, and calls the function with 0
//   restart                 shuts the runtime down, and starts it again
//   exit STATUS             exits without hsa_shut_down; the end of the input shuts down first

#include <dlfcn.h>

#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <optional>
#include <sstream>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

template <typename T>
T Next(std::istream& words) {
  T word = {};
  Require(static_cast<bool>(words >> word), "the command has its arguments");
  return word;
}

// The state that the commands act on.
class Interpreter {
 public:
  Interpreter() {
    Load();
    queues_.emplace_back(runtime_.gpu());
  }

  void Execute(const std::string& line) {
    std::istringstream words(line);
    const auto command = Next<std::string>(words);
    if (command == "dispatch" || command == "submit") {
      const Launch kernel = kernels_->Kernel(Next<std::string>(words));
      Dispatch(kernel, Next<int64_t>(words), /*wait=*/command == "dispatch");
    } else if (command == "calls") {
      for (auto left = Next<int64_t>(words); left > 0; --left) {
        hsa_queue_load_read_index_relaxed(queues_.back().get());
      }
    } else if (command == "queue") {
      queues_.emplace_back(runtime_.gpu());
    } else if (command == "roctx") {
      void* library = dlopen(Next<std::string>(words).c_str(), RTLD_NOW);
      void* function = dlsym(library, Next<std::string>(words).c_str());
      Require(library != nullptr && function != nullptr, "the library has the function");
      reinterpret_cast<int (*)(uint64_t)>(function)(0);
    } else if (command == "reload") {
      words >> path_;
      Load();
    } else {
      Require(command == "exit", "the command is known");
      const int status = Next<int>(words);
      std::cout << "ok\n" << std::flush;
      exit(status);
    }
  }

 private:
  void Load() { kernels_.emplace(runtime_, runtime_.gpu(), path_); }

  void Dispatch(const Launch& kernel, int64_t count, bool wait) const {
    for (int64_t left = count; left > 0; --left) {
      if (wait && left == 1) {
        queues_.back().DispatchAndWait(kernel);
      } else {
        queues_.back().Dispatch(kernel);
      }
    }
  }

  Runtime runtime_;
  std::string path_ = Executable::DefaultPath();
  std::optional<Executable> kernels_;
  std::deque<Queue> queues_;
};

}  // namespace
}  // namespace rocprofd::test

int main() {
  auto interpreter = std::make_unique<rocprofd::test::Interpreter>();
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    if (line == "restart") {
      interpreter = nullptr;  // First, or the runtime would still have a user.
      interpreter = std::make_unique<rocprofd::test::Interpreter>();
    } else {
      interpreter->Execute(line);
    }
    std::cout << "ok\n" << std::flush;
  }
}
