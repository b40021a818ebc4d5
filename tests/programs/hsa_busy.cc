// Keeps the first GPU busy with code that it loads from memory and then wipes, as a JIT compiler
// might. Prints "ready" at first, then "ok" per line of its standard input.
//
//   run PATH KERNEL [WORK_ITEMS]   unloads any earlier code, and dispatches KERNEL over and over
//   keep PATH KERNEL               the same, but does not wipe the code
//   address                        prints where the code is, before the "ok"
//   scatter                        fills fine-grained VRAM with gaps in it, checked at the end
//   hog                            allocates all the VRAM that is left

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <optional>
#include <span>
#include <sstream>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr size_t kPieceBytes = 512 << 10;
constexpr char kPattern = 0x5a;

class RunningKernel {
 public:
  RunningKernel(hsa_agent_t gpu, const Queue& queue, void* arguments, const std::string& path,
                const std::string& name, uint32_t work_items, bool wipe) {
    std::ifstream file(path, std::ios::binary);
    image_.assign(std::istreambuf_iterator<char>(file), {});
    hsa_code_object_reader_t reader;
    Check(hsa_code_object_reader_create_from_memory(image_.data(), image_.size(), &reader));
    Check(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                    nullptr, &executable_));
    Check(hsa_executable_load_agent_code_object(executable_, gpu, reader, nullptr, nullptr));
    Check(hsa_executable_freeze(executable_, nullptr));
    Check(hsa_code_object_reader_destroy(reader));
    if (wipe) explicit_bzero(image_.data(), image_.size());

    hsa_executable_symbol_t symbol;
    Check(hsa_executable_get_symbol_by_name(executable_, (name + ".kd").c_str(), &gpu, &symbol));
    Check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                         &address_));
    thread_ = std::jthread([&queue, launch = Launch{address_, arguments, {work_items, 1, 1}}](
                               const std::stop_token& stop) {
      while (!stop.stop_requested()) queue.DispatchAndWait(launch);
    });
  }

  ~RunningKernel() {
    thread_ = {};
    Check(hsa_executable_destroy(executable_));
  }

  uint64_t address() const { return address_; }

 private:
  std::string image_;
  hsa_executable_t executable_ = {};
  uint64_t address_ = 0;
  std::jthread thread_;
};

std::vector<std::span<char>> Scatter(hsa_agent_t gpu) {
  hsa_amd_memory_pool_t fine_grained = {};
  const auto find = [](hsa_amd_memory_pool_t pool, void* found) {
    uint32_t flags = 0;
    Check(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED)
      *static_cast<decltype(pool)*>(found) = pool;
    return HSA_STATUS_SUCCESS;
  };
  Check(hsa_amd_agent_iterate_memory_pools(gpu, find, &fine_grained));
  std::vector<std::span<char>> pieces;
  for (int i = 0; i < 4; ++i) {
    void* piece = nullptr;
    Check(hsa_amd_memory_pool_allocate(fine_grained, kPieceBytes, 0, &piece));
    Check(hsa_amd_memory_fill(piece, kPattern * 0x01010101U, kPieceBytes / sizeof(uint32_t)));
    pieces.emplace_back(static_cast<char*>(piece), kPieceBytes);
  }
  Check(hsa_amd_memory_pool_free(pieces.front().data()));
  pieces.erase(pieces.begin());
  return pieces;
}

void Hog(hsa_agent_t gpu) {
  const auto exhaust = [](hsa_amd_memory_pool_t pool, void*) {
    for (size_t bytes = size_t{1} << 34; bytes >= 4096;) {
      void* block = nullptr;
      if (hsa_amd_memory_pool_allocate(pool, bytes, 0, &block) != HSA_STATUS_SUCCESS) bytes /= 2;
    }
    return HSA_STATUS_SUCCESS;
  };
  Check(hsa_amd_agent_iterate_memory_pools(gpu, exhaust, nullptr));
}

void Serve() {
  Runtime runtime;
  const Queue queue(runtime.gpu());
  std::byte* arguments = runtime.Allocate(runtime.cpu(), 4096);
  std::fill_n(arguments, 4096, std::byte{0});
  std::optional<RunningKernel> kernel;
  std::vector<std::span<char>> pieces;
  std::cout << std::unitbuf << "ready" << '\n';
  for (std::string line; std::getline(std::cin, line); std::cout << "ok" << '\n') {
    std::string command, path, name;
    uint32_t work_items = 256;
    std::istringstream(line) >> command >> path >> name >> work_items;
    if (command == "run" || command == "keep") {
      kernel.emplace(runtime.gpu(), queue, arguments, path, name, work_items,
                     /*wipe=*/command == "run");
    } else if (command == "hog") {
      Hog(runtime.gpu());
    } else if (command == "address") {
      std::cout << (kernel ? kernel->address() : 0) << '\n';
    } else {
      Require(command == "scatter", "the command is known");
      pieces = Scatter(runtime.gpu());
    }
  }
  for (const std::span<char> piece : pieces) {
    Require(std::ranges::count(piece, kPattern) == kPieceBytes, "its memory is as it left it");
  }
}

}  // namespace
}  // namespace rocprofd::test

int main() { rocprofd::test::Serve(); }
