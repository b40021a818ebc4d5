// hsa_virtual_memory [unmapped|other-gpu]: maps handles side by side, and one of them a second time
// through its dma-buf. Prints "ok". With an argument, it then copies what a GPU may not reach.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr size_t kPiece = 2 << 20;

// These functions are newer than the system's headers.
using Handle = uint64_t;
struct Access {
  uint32_t permissions;
  hsa_agent_t agent;
};
constexpr uint32_t kReadWrite = 3;
constexpr uint32_t kUnpinned = 0;
constexpr uint64_t kNone = 0;

template <typename... Arguments>
void Call(const std::string& name, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, ("hsa_amd_vmem_" + name).c_str());
  Require(function != nullptr, "the runtime has virtual memory");
  Require(reinterpret_cast<hsa_status_t (*)(Arguments...)>(function)(arguments...) ==
              HSA_STATUS_SUCCESS,
          name.c_str());
}

hsa_amd_memory_pool_t FirstPool(hsa_agent_t gpu) {
  hsa_amd_memory_pool_t first = {};
  const auto take = [](hsa_amd_memory_pool_t pool, void* result) {
    *static_cast<hsa_amd_memory_pool_t*>(result) = pool;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_agent_iterate_memory_pools(gpu, take, &first);
  return first;
}

void Map(std::byte* address, Handle handle, hsa_agent_t agent) {
  const Access access = {kReadWrite, agent};
  Call("map", address, kPiece, kNone, handle, kNone);
  Call("set_access", address, kPiece, &access, size_t{1});
}

void Copy(void* to, hsa_agent_t to_owner, const void* from, hsa_agent_t from_owner, size_t bytes) {
  const Signal done;
  Check(hsa_amd_memory_async_copy(to, to_owner, from, from_owner, bytes, 0, nullptr, done));
  done.AwaitZero();
}

void Run(const std::string& mistake) {
  Runtime runtime;
  const hsa_agent_t cpu = runtime.cpu();
  const hsa_agent_t gpu = runtime.gpu();
  const hsa_agent_t peer = runtime.gpus().back();
  std::byte* host = runtime.Allocate(cpu, 2 * kPiece);
  std::byte* range = nullptr;
  Call("address_reserve", &range, 4 * kPiece, kNone, kNone);

  Handle pieces[2] = {};
  for (size_t i = 0; i < 2; ++i) {
    Call("handle_create", FirstPool(gpu), kPiece, kUnpinned, kNone, &pieces[i]);
    Map(range + i * kPiece, pieces[i], gpu);
    memset(host + i * kPiece, 7 + i, kPiece);
  }
  Copy(range, gpu, host, cpu, 2 * kPiece);

  int dmabuf = -1;
  Handle imported = 0;
  Call("export_shareable_handle", &dmabuf, pieces[1], kNone);
  Call("import_shareable_handle", dmabuf, &imported);
  close(dmabuf);
  std::byte* for_peer = range + 2 * kPiece;
  std::byte* for_host = range + 3 * kPiece;
  Map(for_peer, imported, peer);
  Map(for_host, pieces[0], cpu);

  // The memory outlives its first handle.
  Call("unmap", range + kPiece, kPiece);
  Call("handle_release", pieces[1]);
  Copy(host, cpu, for_peer, peer, kPiece);
  Require(std::count(host, host + kPiece, std::byte{8}) == kPiece, "a peer sees the second piece");
  Require(std::count(for_host, for_host + kPiece, std::byte{7}) == kPiece,
          "the host sees the first");
  puts("ok");
  fflush(stdout);

  if (mistake == "unmapped") Copy(host, cpu, range, gpu, 2 * kPiece);
  if (mistake == "other-gpu") Copy(host, cpu, for_peer, gpu, kPiece);
  for (std::byte* mapping : {range, for_peer, for_host}) Call("unmap", mapping, kPiece);
  for (const Handle handle : {pieces[0], imported}) Call("handle_release", handle);
  Call("address_free", range, 4 * kPiece);
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) { rocprofd::test::Run(argc == 2 ? argv[1] : ""); }
