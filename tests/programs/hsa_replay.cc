// hsa_replay RECORDING CODE_OBJECT [--paced]: dispatches the kernels of a recorded run.
//
// RECORDING is a folder with kernels.csv and dispatches.csv.gz, and CODE_OBJECT has its symbols
// (see tests/support/code_objects.py). Each dispatch's first argument is its recorded duration, for
// `rocprofd-vgpu --kernel-time kernarg`. With --paced, none is submitted before its recorded start.

#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <sstream>
#include <string_view>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

// The recording's GPU had more than gfx90a, which refuses a launch that exceeds this.
constexpr uint32_t kMaxLdsBytes = 64 << 10;

struct Dispatch {
  uint64_t start_ns;
  uint64_t duration_ns;
  uint32_t queue;
  Launch launch;
};

struct alignas(16) Arguments {
  uint64_t duration_ns;
};

// The lines of a plain or gzipped CSV file after its header, with spaces for commas.
std::vector<std::string> ReadRows(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "r");
  Require(file != nullptr, ("can open " + path).c_str());
  std::vector<std::string> rows(1);
  for (int c = gzgetc(file); c >= 0; c = gzgetc(file)) {
    if (c == '\n') {
      rows.emplace_back();
    } else {
      rows.back() += c == ',' ? ' ' : static_cast<char>(c);
    }
  }
  Require(gzclose(file) == Z_OK && rows.size() > 1, ("can read " + path).c_str());
  if (rows.back().empty()) rows.pop_back();
  rows.erase(rows.begin());
  return rows;
}

template <typename... Fields>
void Parse(const std::string& row, Fields&... fields) {
  std::istringstream stream(row);
  (stream >> ... >> fields);
  Require(!stream.fail(), ("can parse " + row).c_str());
}

std::vector<Dispatch> ReadRecording(const std::string& folder, const Executable& executable) {
  std::map<uint32_t, uint64_t> kernel_objects;
  for (const std::string& row : ReadRows(folder + "/kernels.csv")) {
    uint32_t id = 0;
    std::string symbol;
    Parse(row, id, symbol);
    kernel_objects[id] = executable.Kernel(symbol.substr(0, symbol.rfind(".kd"))).kernel_object;
  }
  std::vector<Dispatch> dispatches;
  for (const std::string& row : ReadRows(folder + "/dispatches.csv.gz")) {
    auto& [start_ns, duration_ns, queue, launch] = dispatches.emplace_back();
    uint32_t kernel_id = 0;
    Parse(row, start_ns, duration_ns, queue, kernel_id, launch.grid[0], launch.grid[1],
          launch.grid[2], launch.workgroup[0], launch.workgroup[1], launch.workgroup[2],
          launch.lds_bytes, launch.scratch_bytes);
    launch.kernel_object = kernel_objects.at(kernel_id);
    launch.lds_bytes = std::min(launch.lds_bytes, kMaxLdsBytes);
  }
  return dispatches;
}

void Replay(const std::string& folder, const std::string& code_object, bool paced) {
  Runtime runtime;
  const Executable executable(runtime, runtime.gpu(), code_object);
  std::vector<Dispatch> dispatches = ReadRecording(folder, executable);
  auto* arguments = reinterpret_cast<Arguments*>(
      runtime.Allocate(runtime.cpu(), dispatches.size() * sizeof(Arguments)));
  std::map<uint32_t, Queue> queues;
  for (Dispatch& dispatch : dispatches) {
    queues.try_emplace(dispatch.queue, runtime.gpu());
    arguments->duration_ns = dispatch.duration_ns;
    dispatch.launch.arguments = arguments++;
  }

  const auto began = std::chrono::steady_clock::now();
  for (const Dispatch& dispatch : dispatches) {
    if (paced) std::this_thread::sleep_until(began + std::chrono::nanoseconds(dispatch.start_ns));
    queues.at(dispatch.queue).Dispatch(dispatch.launch);
  }
  for (const auto& [number, queue] : queues) queue.Drain();
  printf("%zu dispatches on %zu queues\n", dispatches.size(), queues.size());
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  const bool paced = argc == 4 && std::string_view(argv[3]) == "--paced";
  rocprofd::test::Require(argc == 3 || paced, "usage: hsa_replay RECORDING CODE_OBJECT [--paced]");
  rocprofd::test::Replay(argv[1], argv[2], paced);
}
