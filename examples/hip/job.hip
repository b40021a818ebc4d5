// rocprofd-example-job MEETING_FILE [STEPS [FAULT RANK [STEP]]]: one rank of a data-parallel job,
// for `rocprofctl hang` and `report --by rank` to look at. Start WORLD_SIZE of them, each with its
// RANK. With 0 STEPS they go on for ever. From step STEP on, rank RANK has the FAULT:
//
//   kernel   one of its kernels never ends       stop   it is stopped by a signal
//   barrier  its stream waits for ever           die    it is killed, with work in flight
//   idle     it never gets its next batch        exit   it exits, as if it were done
//   slow     its kernels take 30% longer
//
// The ranks meet in a counter in MEETING_FILE, which must be new. The virtual GPU executes nothing,
// so tell it what the kernels do: --kernel-time compute=kernarg --rendezvous all_reduce=WORLD_SIZE.

#include <dlfcn.h>
#include <fcntl.h>
#include <hip/hip_runtime.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

constexpr uint64_t kComputeNs = 10'000'000;
constexpr uint64_t kForever = ~uint64_t{0};
constexpr int kDefaultSteps = 20;
constexpr int kDefaultFaultyStep = 3;
constexpr size_t kPageBytes = 4096;
constexpr std::string_view kFaults[] = {"kernel", "barrier", "idle", "stop", "die", "exit", "slow"};

// A cycle stands for a nanosecond.
__device__ void Spin(uint64_t ns) {
  for (const uint64_t start = clock64(); clock64() - start < ns;) __builtin_amdgcn_s_sleep(1);
}

__global__ void compute_gradients(uint64_t ns) { Spin(ns); }

// Like any collective, it ends only when every rank has begun it.
__global__ void all_reduce(unsigned* arrivals, unsigned expected) {
  atomicAdd_system(arrivals, 1);
  while (atomicAdd_system(arrivals, 0) < expected) Spin(1000);
}

__global__ void apply_gradients() {}

void Check(hipError_t error, int line = __builtin_LINE()) {
  if (error == hipSuccess) return;
  fprintf(stderr, "rocprofd-example-job: line %d: %s\n", line, hipGetErrorString(error));
  exit(EXIT_FAILURE);
}

// A ROCTx range, if the program has ROCTx.
class Range {
 public:
  explicit Range(const std::string& text) {
    if (void* push = dlsym(RTLD_DEFAULT, "roctxRangePushA")) {
      reinterpret_cast<int (*)(const char*)>(push)(text.c_str());
    }
  }
  ~Range() {
    if (void* pop = dlsym(RTLD_DEFAULT, "roctxRangePop")) reinterpret_cast<int (*)()>(pop)();
  }
};

[[noreturn]] void WaitForever() {
  for (;;) pause();
}

int Variable(const char* name, int otherwise) {
  const char* value = getenv(name);
  return value != nullptr ? atoi(value) : otherwise;
}

unsigned* MapCounter(const char* path) {
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  void* page = file >= 0 && ftruncate(file, kPageBytes) == 0
                   ? mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                   : MAP_FAILED;
  if (page == MAP_FAILED) {
    perror(path);
    exit(EXIT_FAILURE);
  }
  void* on_device = nullptr;
  Check(hipHostRegister(page, kPageBytes, hipHostRegisterMapped));
  Check(hipHostGetDevicePointer(&on_device, page, 0));
  return static_cast<unsigned*>(on_device);
}

void Step(std::string_view fault, hipStream_t stream, unsigned* arrivals, unsigned expected) {
  {
    const Range range("load_batch");
    if (fault == "idle") WaitForever();
    if (fault == "exit") exit(EXIT_SUCCESS);
  }
  const Range range("train");
  if (fault == "barrier") {
    Check(hipStreamAddCallback(
        stream, [](hipStream_t, hipError_t, void*) { WaitForever(); }, nullptr, 0));
  }
  const uint64_t ns = fault == "slow" ? kComputeNs * 13 / 10 : kComputeNs;
  compute_gradients<<<1, 1, 0, stream>>>(fault == "kernel" ? kForever : ns);
  if (fault == "stop") raise(SIGSTOP);
  if (fault == "die") raise(SIGKILL);
  all_reduce<<<1, 1, 0, stream>>>(arrivals, expected);
  apply_gradients<<<1, 1, 0, stream>>>();
  Check(hipGetLastError());
  Check(hipStreamSynchronize(stream));
}

int main(int argc, char** argv) {
  const int steps = argc > 2 ? atoi(argv[2]) : kDefaultSteps;
  const std::string_view fault = argc > 3 ? argv[3] : "";
  if (argc < 2 || argc == 4 || argc > 6 || steps < 0 ||
      (argc > 3 && std::count(std::begin(kFaults), std::end(kFaults), fault) == 0)) {
    fprintf(stderr,
            "usage: rocprofd-example-job MEETING_FILE "
            "[STEPS [kernel|barrier|idle|stop|die|exit|slow RANK [STEP]]]\n");
    return 2;
  }
  const int rank = Variable("RANK", 0), ranks = Variable("WORLD_SIZE", 1);
  const bool is_faulty = argc > 4 && atoi(argv[4]) == rank;
  const int faulty_step = argc > 5 ? atoi(argv[5]) : kDefaultFaultyStep;

  int gpus = 0;
  Check(hipGetDeviceCount(&gpus));
  Check(hipSetDevice(rank % gpus));
  Check(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  hipStream_t stream;
  Check(hipStreamCreate(&stream));
  unsigned* arrivals = MapCounter(argv[1]);

  for (int step = 0; steps == 0 || step < steps; ++step) {
    const Range range("step " + std::to_string(step));
    Step(is_faulty && step >= faulty_step ? fault : "", stream, arrivals, (step + 1U) * ranks);
    if (step == 0) printf("Rank %d of %d is training\n", rank, ranks);
    fflush(stdout);
  }
}
