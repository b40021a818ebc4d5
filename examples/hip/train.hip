// rocprofd-example [STEPS]: something to profile. It trains one dense layer to reproduce its input,
// uploading the next batch on one stream while another computes.
//
// It does not look at what it learns, because the virtual GPU times kernels without executing them.

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int kWidth = 256;  // Of a sample, of a batch and of the layer: every matrix is square.
constexpr int kElements = kWidth * kWidth;
constexpr size_t kBytes = kElements * sizeof(float);
constexpr float kLearningRate = 0.01F;
constexpr int kDefaultSteps = 20;

// Kernels run one block per row and one thread per column.
__device__ int Element() { return blockIdx.x * kWidth + threadIdx.x; }

template <bool kTransposeLeft>
__global__ void matmul(const float* left, const float* right, float* product) {
  float sum = 0;
  for (int k = 0; k < kWidth; ++k) {
    const int index = kTransposeLeft ? k * kWidth + blockIdx.x : blockIdx.x * kWidth + k;
    sum += left[index] * right[k * kWidth + threadIdx.x];
  }
  product[Element()] = sum;
}

struct LeakyRelu {
  static __device__ float Slope(float x) { return x > 0 ? 1 : 0.1F; }
};

template <typename Function>
__global__ void activate(float* values) {
  values[Element()] *= Function::Slope(values[Element()]);
}

template <typename Function>
__global__ void loss_gradient(const float* target, float* output) {
  const float value = output[Element()];
  output[Element()] = (value - target[Element()]) * Function::Slope(value) / kWidth;
}

__global__ void sgd_update(const float* gradient, float* weights) {
  weights[Element()] -= kLearningRate * gradient[Element()];
}

void Check(hipError_t error, int line = __builtin_LINE()) {
  if (error == hipSuccess) return;
  fprintf(stderr, "rocprofd-example: line %d: %s\n", line, hipGetErrorString(error));
  exit(EXIT_FAILURE);
}

// One of two buffers that take turns: one is uploaded while the other is used.
struct Batch {
  float* host;
  float* device;
  hipEvent_t uploaded;
  hipEvent_t consumed;
};

struct Layer {
  float* weights;
  float* gradient;
  float* output;
};

void Upload(const Batch& batch, hipStream_t stream) {
  static std::minstd_rand random;
  std::uniform_real_distribution<float> sample(0, 1);
  Check(hipEventSynchronize(batch.consumed));
  std::generate_n(batch.host, kElements, [&] { return sample(random); });
  Check(hipMemcpyAsync(batch.device, batch.host, kBytes, hipMemcpyHostToDevice, stream));
  Check(hipEventRecord(batch.uploaded, stream));
}

void Train(const Layer& layer, const Batch& batch, hipStream_t stream) {
  Check(hipStreamWaitEvent(stream, batch.uploaded, 0));
  matmul<false><<<kWidth, kWidth, 0, stream>>>(batch.device, layer.weights, layer.output);
  activate<LeakyRelu><<<kWidth, kWidth, 0, stream>>>(layer.output);
  loss_gradient<LeakyRelu><<<kWidth, kWidth, 0, stream>>>(batch.device, layer.output);
  matmul<true><<<kWidth, kWidth, 0, stream>>>(batch.device, layer.output, layer.gradient);
  sgd_update<<<kWidth, kWidth, 0, stream>>>(layer.gradient, layer.weights);
  Check(hipGetLastError());
  Check(hipEventRecord(batch.consumed, stream));
}

int main(int argc, char** argv) {
  const int steps = argc > 1 ? atoi(argv[1]) : kDefaultSteps;
  if (steps <= 0) {
    fprintf(stderr, "usage: rocprofd-example [STEPS]\n");
    return 2;
  }

  hipStream_t upload, compute;
  for (hipStream_t* stream : {&upload, &compute}) Check(hipStreamCreate(stream));
  Layer layer;
  for (float** matrix : {&layer.weights, &layer.gradient, &layer.output}) {
    Check(hipMalloc(matrix, kBytes));
  }
  Batch batches[2];
  for (Batch& batch : batches) {
    Check(hipHostMalloc(&batch.host, kBytes));
    Check(hipMalloc(&batch.device, kBytes));
    for (hipEvent_t* event : {&batch.uploaded, &batch.consumed}) Check(hipEventCreate(event));
  }

  Check(hipMemsetAsync(layer.weights, 0, kBytes, compute));
  for (int step = 0; step < steps; ++step) {
    Upload(batches[step % 2], upload);
    Train(layer, batches[step % 2], compute);
  }
  Check(hipStreamSynchronize(compute));
  std::vector<float> weights(kElements);
  Check(hipMemcpy(weights.data(), layer.weights, kBytes, hipMemcpyDeviceToHost));

  char gpu[256];
  Check(hipDeviceGetName(gpu, sizeof gpu, 0));
  printf("Ran %d training steps on %s\n", steps, gpu);
}
