// hsa_fork exit|exec: forks while another thread dispatches vector_add. Each child either exits, or
// execs this program to dispatch one relu. The parent ends with a matrix_multiply.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr int kChildren = 4;
constexpr char kChildMode[] = "child";

void ForkAndWait(bool exec) {
  fflush(stdout);
  const pid_t child = fork();
  Require(child >= 0, "fork works");
  if (child == 0 && exec) {
    execl("/proc/self/exe", "hsa_fork", kChildMode, nullptr);
    _exit(EXIT_FAILURE);
  }
  if (child == 0) exit(EXIT_SUCCESS);
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 0, "the child succeeds");
  puts("child ok");
}

void Run(std::string_view mode) {
  Require(mode == "exit" || mode == "exec" || mode == kChildMode, "the mode is exit or exec");
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpu());
  if (mode == kChildMode) {
    queue.DispatchAndWait(kernels.Kernel("relu"));
    return;
  }

  const Launch background = kernels.Kernel("vector_add");
  const Signal loaded;
  std::atomic<bool> stop = false;
  std::thread load([&] {
    queue.Dispatch(background, loaded);
    while (!stop) queue.DispatchAndWait(background);
  });
  loaded.AwaitZero();
  for (int i = 0; i < kChildren; ++i) ForkAndWait(mode == "exec");
  stop = true;
  load.join();
  queue.DispatchAndWait(kernels.Kernel("matrix_multiply"));
  puts("parent ok");
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) { rocprofd::test::Run(argc > 1 ? argv[1] : "exit"); }
