// What the timed programs share. Each says "ready", and then answers every line of its input,
// "WORKLOAD COUNT", with a line of figures. The driver can thus interleave several of them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "rocprofd/abi/clock.h"

namespace rocprofd::benchmark {

using Figures = std::vector<double>;
using Workload = std::function<Figures(uint64_t count)>;

// Nanoseconds of `clock` for each of `count` calls of `step`.
template <typename Step>
double TimeEach(clockid_t clock, uint64_t count, Step step) {
  const uint64_t start = abi::ReadNs(clock);
  for (uint64_t left = count; left > 0; --left) step();
  return static_cast<double>(abi::ReadNs(clock) - start) / count;
}

// The first batch finds the caches as the previous program left them, so the driver ignores it.
template <typename Batch>
Figures Batches(Batch batch) {
  constexpr int kBatches = 6;
  Figures figures;
  figures.reserve(kBatches);
  for (int i = 0; i < kBatches; ++i) figures.push_back(batch());
  return figures;
}

// Times the calling thread's CPU.
template <typename Step>
Workload Repeating(Step step) {
  return [step](uint64_t count) {
    return Batches([&] { return TimeEach(CLOCK_THREAD_CPUTIME_ID, count, step); });
  };
}

inline int Serve(const std::map<std::string, Workload>& workloads) {
  std::cout << "ready\n" << std::flush;
  std::string name;
  for (uint64_t count = 0; std::cin >> name >> count;) {
    const auto workload = workloads.find(name);
    if (workload == workloads.end()) {
      std::cerr << "there is no workload named " << name << '\n';
      return EXIT_FAILURE;
    }
    for (const double figure : workload->second(count)) std::cout << std::fixed << figure << ' ';
    std::cout << '\n' << std::flush;
  }
  return std::cin.eof() ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Stands for the traced function in the baselines that have no runtime.
[[gnu::noinline]] inline uint64_t BareCall() {
  uint64_t result = 0;
  asm volatile("" : "+r"(result));
  return result;
}

}  // namespace rocprofd::benchmark
