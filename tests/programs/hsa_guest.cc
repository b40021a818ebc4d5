// hsa_guest MODE: does things that are hard on a library that is loaded into the process.
//
//   children HOW            makes children by fork, vfork, _Fork or clone while other threads mark
//                           and dispatch; each child marks, and the last of them exits properly
//   threads COUNT MARKS     starts threads that mark and then sleep; then it dispatches 200
//                           kernels, says "ready", and waits for the end of its input
//   brief-threads COUNT     says "ready", and after a line runs as many threads, one after another
//   shut-down               starts HSA and shuts it down; then it says "ready", and waits likewise
//   from-memory FILE KERNEL keep|free
//                           loads the code from memory, which it then keeps or overwrites; says
//                           "ready", and runs the kernel until the end of its input

#include <dlfcn.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <iterator>
#include <latch>
#include <thread>

#include "tests/programs/hsa_helper.h"
#include "tests/programs/roctx.h"

namespace rocprofd::test {
namespace {

// ROCTx is looked up through the loader, or the program's own would be called directly.
const auto kMark = reinterpret_cast<decltype(&roctxMarkA)>(dlsym(RTLD_DEFAULT, "roctxMarkA"));
const auto kPush =
    reinterpret_cast<decltype(&roctxRangePushA)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
const auto kPop = reinterpret_cast<decltype(&roctxRangePop)>(dlsym(RTLD_DEFAULT, "roctxRangePop"));

void SayReady() { std::cout << "ready\n" << std::flush; }

bool InputHasEnded(int wait_ms) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, wait_ms) != 0;
}

// NOLINTBEGIN(clang-analyzer-unix.Vfork,clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions)
void RunChild(const std::string& how, bool exits_properly) {
  constexpr int kStatus = 7;
  const pid_t child = how == "fork"    ? fork()
                      : how == "vfork" ? vfork()
                      : how == "_Fork" ? _Fork()
                                       : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (child == 0 && how == "vfork") _exit(kStatus);
  if (child == 0) {
    kPush("child");
    kMark("child");
    kPop();
    kPop();
    SystemTime();
    if (exits_properly) exit(kStatus);
    _exit(kStatus);
  }
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == kStatus << 8, "the child ends well");
}
// NOLINTEND(clang-analyzer-unix.Vfork,clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions)

void MakeChildren(const std::string& how) {
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpu());
  std::atomic<bool> done = false;
  kPush("parent");
  std::thread busy([&] {
    for (; !done; std::this_thread::yield()) {
      kMark("busy");
      queue.DispatchAndWait(kernels.Kernel("relu"));
    }
  });
  for (int i = 0; i < 40; ++i) RunChild(how, /*exits_properly=*/false);
  done = true;
  busy.join();
  RunChild(how, /*exits_properly=*/true);
  queue.DispatchAndWait(kernels.Kernel("vector_add"));
  kPop();
}

void StartSleepers(int count, int marks) {
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpu());
  std::latch have_marked(count), may_end(1);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const std::string text(160, 'x');
      for (int i = 0; i < marks; ++i) kMark(text.c_str());
      have_marked.count_down();
      may_end.wait();
    });
  }
  have_marked.wait();
  for (int i = 0; i < 200; ++i) queue.DispatchAndWait(kernels.Kernel("relu"));
  SayReady();
  InputHasEnded(-1);
  may_end.count_down();
}

void RunBriefThreads(int count) {
  const Runtime runtime;
  SayReady();
  InputHasEnded(-1);
  for (int i = 0; i < count; ++i) std::thread(kMark, "brief").join();
}

void WaitAfterShutDown() {
  { const Runtime runtime; }
  SayReady();
  InputHasEnded(-1);
}

void RunFromMemory(const std::string& path, const std::string& name, bool keeps) {
  Runtime runtime;
  const hsa_agent_t gpu = runtime.gpu();
  std::ifstream file(path);
  std::string image(std::istreambuf_iterator<char>(file), {});
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  Launch launch{.arguments = runtime.Allocate(runtime.cpu(), 4096)};
  Check(hsa_code_object_reader_create_from_memory(image.data(), image.size(), &reader));
  Check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "",
                                  &executable));
  Check(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  Check(hsa_executable_freeze(executable, ""));
  Check(hsa_code_object_reader_destroy(reader));
  Check(hsa_executable_get_symbol_by_name(executable, (name + ".kd").c_str(), &gpu, &symbol));
  Check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                       &launch.kernel_object));
  if (!keeps) image.assign(image.size(), 'x');
  const Queue queue(gpu);
  SayReady();
  while (!InputHasEnded(0)) queue.DispatchAndWait(launch);
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string mode = words.empty() ? "" : words[0];
  if (mode == "children" && argc == 3) {
    MakeChildren(words[1]);
  } else if (mode == "threads" && argc == 4) {
    StartSleepers(std::stoi(words[1]), std::stoi(words[2]));
  } else if (mode == "brief-threads" && argc == 3) {
    RunBriefThreads(std::stoi(words[1]));
  } else if (mode == "from-memory" && argc == 5) {
    RunFromMemory(words[1], words[2], words[3] == "keep");
  } else {
    Require(mode == "shut-down", "the mode is known");
    WaitAfterShutDown();
  }
}
