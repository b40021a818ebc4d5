// Gets stuck as its standard input says. Prints "ready" at first, then "ok" per line.
//
//   submit FILE             dispatches the kernel whose name is in FILE, and does not wait
//   push FILE               opens a ROCTx range whose text is in FILE
//   barrier and|or SIGNAL   submits a barrier on the gate; its own SIGNAL is none, own or shared
//   open                    opens the gate, and waits until the barriers' signals are complete
//   close                   closes the gate again

#include <dlfcn.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

std::string NextWord() {
  std::string word;
  std::cin >> word;
  return word;
}

std::string NextFile() {
  std::ifstream file(NextWord(), std::ios::binary);
  Require(file.good(), "the file can be read");
  return {std::istreambuf_iterator<char>(file), {}};
}

void Main() {
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Signal gate, done(0);
  const Queue queue(runtime.gpu());
  std::cout << "ready\n" << std::flush;
  for (std::string command; std::cin >> command; std::cout << "ok\n" << std::flush) {
    if (command == "submit") {
      queue.Dispatch(kernels.Kernel(NextFile()));
    } else if (command == "push") {
      void* push = dlsym(RTLD_DEFAULT, "roctxRangePushA");
      Require(push != nullptr, "the agent is loaded");
      reinterpret_cast<int (*)(const char*)>(push)(NextFile().c_str());
    } else if (command == "barrier") {
      const auto type =
          NextWord() == "or" ? HSA_PACKET_TYPE_BARRIER_OR : HSA_PACKET_TYPE_BARRIER_AND;
      const std::string signal = NextWord();
      done.Store(signal == "shared" ? 2 : signal == "own" ? 1 : 0);
      queue.Barrier(signal == "none" ? hsa_signal_t{} : static_cast<hsa_signal_t>(done), gate,
                    type);
      if (signal == "shared") queue.Barrier(done, gate, type);
    } else if (command == "open") {
      gate.Store(0);
      done.AwaitZero();
    } else {
      Require(command == "close", "the command is known");
      gate.Store(1);
    }
  }
}

}  // namespace
}  // namespace rocprofd::test

int main() { rocprofd::test::Main(); }
