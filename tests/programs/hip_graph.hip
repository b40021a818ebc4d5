// hip_graph [REPLAYS]: captures two copies and three kernels as a graph, and replays it.

#include "tests/programs/hip_helper.h"

__global__ void forward(int* values) { values[threadIdx.x] += 1; }
__global__ void backward(int* values) { values[threadIdx.x] *= 2; }
__global__ void update(int* values) { values[threadIdx.x] -= 1; }

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  constexpr int kDefaultReplays = 10;
  constexpr int kThreads = 64;
  constexpr int kUntouched = kThreads;  // The index of a value that only the copies carry.
  constexpr size_t kBytes = (kUntouched + 1) * sizeof(int);
  const int replays = argc > 1 ? atoi(argv[1]) : kDefaultReplays;

  int* device = nullptr;
  int* input = nullptr;
  int* output = nullptr;
  hipStream_t stream;
  Check(hipMalloc(&device, kBytes));
  Check(hipHostMalloc(&input, kBytes));
  Check(hipHostMalloc(&output, kBytes));
  Check(hipStreamCreate(&stream));

  hipGraph_t graph;
  Check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  Check(hipMemcpyAsync(device, input, kBytes, hipMemcpyHostToDevice, stream));
  forward<<<1, kThreads, 0, stream>>>(device);
  backward<<<1, kThreads, 0, stream>>>(device);
  update<<<1, kThreads, 0, stream>>>(device);
  Check(hipMemcpyAsync(output, device, kBytes, hipMemcpyDeviceToHost, stream));
  Check(hipStreamEndCapture(stream, &graph));

  hipGraphExec_t instance;
  Check(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  for (int replay = 1; replay <= replays; ++replay) {
    input[kUntouched] = replay;
    Check(hipGraphLaunch(instance, stream));
    Check(hipStreamSynchronize(stream));
    Require(output[kUntouched] == replay, "the graph's copies ran");
  }
  printf("%d replays\n", replays);

  Check(hipGraphExecDestroy(instance));
  Check(hipGraphDestroy(graph));
  Check(hipStreamDestroy(stream));
  for (int* pinned : {input, output}) Check(hipHostFree(pinned));
  Check(hipFree(device));
}
