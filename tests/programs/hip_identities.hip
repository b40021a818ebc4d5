// hip_identities SCENE: launches kernels on streams, threads and graphs that are hard to tell
// apart. Each launch's number of workgroups says which it is.

#include <pthread.h>

#include <string_view>
#include <thread>

#include "tests/programs/hip_helper.h"
#include "tests/programs/roctx.h"

__global__ void numbered() {}

namespace rocprofd::test {
namespace {

void Launch(int number, hipStream_t stream) { numbered<<<number, 1, 0, stream>>>(); }

void Run(int number, hipStream_t stream) {
  Launch(number, stream);
  Check(hipStreamSynchronize(stream));
}

// Runs each number twice, on a stream of its own. It needs two GPUs.
void Streams() {
  int number = 0;
  auto run_twice = [&](hipStream_t stream) {
    Run(++number, stream);
    Run(number, stream);
  };
  for (const int device : {1, 0}) {
    Check(hipSetDevice(device));
    run_twice(nullptr);
  }
  for (int i = 0; i < 3; ++i) std::thread(run_twice, hipStreamPerThread).join();
  for (int i = 0; i < 8; ++i) {
    hipStream_t stream;
    Check(hipStreamCreate(&stream));
    run_twice(stream);
    Check(hipStreamDestroy(stream));
  }
}

// Makes two graphs of three kernels, one after the other, and replays each twice.
void Graphs() {
  hipStream_t stream;
  Check(hipStreamCreate(&stream));
  for (int i = 0; i < 2; ++i) {
    hipGraph_t graph;
    hipGraphExec_t instance;
    Check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    for (const int number : {1, 2, 3}) Launch(number, stream);
    Check(hipStreamEndCapture(stream, &graph));
    Check(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
    for (int replay = 0; replay < 2; ++replay) Check(hipGraphLaunch(instance, stream));
    Run(4, stream);
    Check(hipGraphExecDestroy(instance));
    Check(hipGraphDestroy(graph));
  }
}

// Gives names, the first ones before HIP starts, and then waits for a line before it uses them.
void Names() {
  roctxNameOsThread("first name");
  roctxNameOsThread("trainer");
  roctxNameHipDevice("left", 0);
  roctxNameHipStream("compute", nullptr);
  hipStream_t upload, successor;
  Check(hipStreamCreate(&upload));
  roctxNameHipStream("upload", upload);
  puts("ready");
  fflush(stdout);
  getchar();

  Run(1, nullptr);
  std::thread([&] {
    pthread_setname_np(pthread_self(), "loader");
    Run(2, upload);
  }).join();
  Check(hipStreamDestroy(upload));
  Check(hipStreamCreate(&successor));
  std::thread([&] {
    Run(3, successor);
    pthread_setname_np(pthread_self(), "named late");
  }).join();
  std::thread(Run, 4, successor).join();
  pthread_setname_np(pthread_self(), "worker 0");
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  const std::string_view scene = argc == 2 ? argv[1] : "";
  Require(scene == "streams" || scene == "graphs" || scene == "names", "the scene is known");
  if (scene == "streams") Streams();
  if (scene == "graphs") Graphs();
  if (scene == "names") Names();
}
