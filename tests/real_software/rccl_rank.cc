// rccl_rank KERNELS.hsaco DIRECTORY: one rank of a job on the real RCCL, which takes commands on
// its input and answers each with "ok". RANK, WORLD_SIZE and LOCAL_RANK place it, and rank 0 tells
// the others where to meet through files in the directory.
//
//   create COMM | create_nonblocking COMM | split COMM PARENT COLOR KEY | abort COMM
//   AllReduce | AllGather | ReduceScatter | Broadcast | AllToAll   COMM FLOATS
//   Send | Recv   COMM FLOATS PEER
//   refused COMM       An all-reduce of a type that there is not.
//   group | end_group | capture | end_capture | replay | sync
//   kernel NAME | side_kernel NAME | side_copy       On the collectives' stream, or on another.
//   save               Writes a checkpoint, again and again, until DIRECTORY/saved exists.

#include <hip/hip_runtime_api.h>
#include <rccl/rccl.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <thread>
#include <vector>

#include "tests/real_software/check.h"
#include "tests/real_software/share_id.h"

namespace {

using std::chrono::milliseconds;

constexpr size_t kBufferBytes = 64 << 20;

template <typename Value>
Value Read() {
  Value value{};
  std::cin >> value;
  return value;
}

int Variable(const char* name) { return atoi(getenv(name) != nullptr ? getenv(name) : "0"); }

class Rank {
 public:
  Rank(const char* kernels, std::filesystem::path directory) : directory_(std::move(directory)) {
    Check(hipSetDevice(Variable("LOCAL_RANK")));
    Check(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    Check(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking));
    Check(hipStreamCreateWithFlags(&side_, hipStreamNonBlocking));
    Check(hipMalloc(&buffer_, kBufferBytes));
    Check(hipModuleLoad(&module_, kernels));
  }

  void Run(const std::string& command) {
    const std::map<std::string, std::function<void()>> commands = {
        {"create", [&] { Create(); }},
#ifdef NCCL_SPLIT_NOCOLOR
        {"create_nonblocking", [&] { CreateNonBlocking(); }},
        {"split", [&] { Split(); }},
#endif
        {"abort", [&] { Check(ncclCommAbort(ReadCommunicator())); }},
        {"refused", [&] { CallWithBadType(); }},
        {"group", [&] { Check(ncclGroupStart()); }},
        {"end_group", [&] { Await(ncclGroupEnd()); }},
        {"capture", [&] { Check(hipStreamBeginCapture(stream_, hipStreamCaptureModeRelaxed)); }},
        {"end_capture", [&] { EndCapture(); }},
        {"replay", [&] { Check(hipGraphLaunch(graph_, stream_)); }},
        {"sync", [&] { Check(hipStreamSynchronize(stream_)); }},
        {"kernel", [&] { Launch(stream_); }},
        {"side_kernel", [&] { Launch(side_); }},
        {"side_copy", [&] { CopyOnTheSide(); }},
        {"save", [&] { Save(); }}};
    const auto found = commands.find(command);
    found != commands.end() ? found->second() : Await(Call(command));
  }

 private:
  ncclComm_t ReadCommunicator() { return last_ = communicators_.at(Read<std::string>()); }

  ncclUniqueId IdOf(const std::string& name) const {
    return ShareId(Variable("RANK"), directory_ / name);
  }

  void Create() {
    const auto name = Read<std::string>();
    Check(ncclCommInitRank(&communicators_[name], Variable("WORLD_SIZE"), IdOf(name),
                           Variable("RANK")));
  }

#ifdef NCCL_SPLIT_NOCOLOR
  void CreateNonBlocking() {
    const auto name = Read<std::string>();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    always_polls_ = true;
    const ncclResult_t result = ncclCommInitRankConfig(
        &communicators_[name], Variable("WORLD_SIZE"), IdOf(name), Variable("RANK"), &config);
    last_ = communicators_[name];
    Await(result);
  }

  // A child of a communicator that does not block gets its handle only after the call.
  void Split() {
    ncclComm_t& child = communicators_[Read<std::string>()];
    ncclComm_t parent = ReadCommunicator();
    const auto color = Read<int>();
    Await(ncclCommSplit(parent, color, Read<int>(), &child, nullptr));
    if (color == NCCL_SPLIT_NOCOLOR) return;
    while (__atomic_load_n(&child, __ATOMIC_ACQUIRE) == nullptr) {
      std::this_thread::sleep_for(milliseconds(1));
    }
    last_ = child;
    Await(ncclInProgress);
  }
#endif

  void Await(ncclResult_t result) const {
    constexpr int kInProgress = 7;
    // An all-to-all returns success even while it is in progress.
    if (result == ncclSuccess && always_polls_) Check(ncclCommGetAsyncError(last_, &result));
    for (; result == kInProgress; Check(ncclCommGetAsyncError(last_, &result))) {
      std::this_thread::sleep_for(milliseconds(1));
    }
    Check(result);
  }

  ncclResult_t Call(const std::string& name) {
    ncclComm_t comm = ReadCommunicator();
    const auto count = Read<size_t>();
    void* in = buffer_;
    void* out = static_cast<char*>(buffer_) + kBufferBytes / 2;
    if (name == "AllReduce")
      return ncclAllReduce(in, out, count, ncclFloat, ncclSum, comm, stream_);
    if (name == "AllGather") return ncclAllGather(in, out, count, ncclFloat, comm, stream_);
    if (name == "ReduceScatter") {
      return ncclReduceScatter(in, out, count, ncclFloat, ncclSum, comm, stream_);
    }
    if (name == "Broadcast") return ncclBroadcast(in, out, count, ncclFloat, 0, comm, stream_);
    if (name == "AllToAll") return ncclAllToAll(in, out, count, ncclFloat, comm, stream_);
    if (name == "Send") return ncclSend(in, count, ncclFloat, Read<int>(), comm, stream_);
    if (name == "Recv") return ncclRecv(out, count, ncclFloat, Read<int>(), comm, stream_);
    return ncclInvalidUsage;
  }

  void CallWithBadType() {
    const ncclResult_t result =
        ncclAllReduce(buffer_, buffer_, 1, ncclNumTypes, ncclSum, ReadCommunicator(), stream_);
    Check(result != ncclInvalidArgument);
  }

  void EndCapture() {
    hipGraph_t graph = nullptr;
    Check(hipStreamEndCapture(stream_, &graph));
    Check(hipGraphInstantiate(&graph_, graph, nullptr, nullptr, 0));
  }

  void Launch(hipStream_t stream) {
    hipFunction_t kernel = nullptr;
    Check(hipModuleGetFunction(&kernel, module_, Read<std::string>().c_str()));
    uint64_t zeros = 0;
    void* arguments[] = {&zeros, &zeros, &zeros, &zeros};
    Check(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  }

  void CopyOnTheSide() {
    std::vector<char> host(1 << 20);
    Check(hipMemcpyAsync(host.data(), buffer_, host.size(), hipMemcpyDeviceToHost, side_));
    Check(hipStreamSynchronize(side_));
  }

  void Save() const {
    const std::string shard(1 << 20, 'w');
    while (!std::filesystem::exists(directory_ / "saved")) {
      std::ofstream(directory_ / "checkpoint") << shard;
      std::this_thread::sleep_for(milliseconds(20));
    }
  }

  const std::filesystem::path directory_;
  hipStream_t stream_ = nullptr;
  hipStream_t side_ = nullptr;
  hipModule_t module_ = nullptr;
  hipGraphExec_t graph_ = nullptr;
  void* buffer_ = nullptr;
  std::map<std::string, ncclComm_t> communicators_;
  ncclComm_t last_ = nullptr;
  bool always_polls_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  Rank rank(argv[1], argv[2]);
  std::cout << "ready\n" << std::flush;
  for (std::string command; std::cin >> command;) {
    rank.Run(command);
    std::cout << "ok\n" << std::flush;
  }
}
