// A tiled GEMM of halves, as one would write it by hand.

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

constexpr int kTile = 16;

__device__ float Load(const __half* matrix, int row, int column, int size) {
  return row < size && column < size ? __half2float(matrix[row * size + column]) : 0;
}

extern "C" __global__ void gemm(const __half* a, const __half* b, __half* c, int size) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int tile = 0; tile < size; tile += kTile) {
    left[y][x] = Load(a, row, tile + x, size);
    right[y][x] = Load(b, tile + y, column, size);
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < kTile; ++k) sum = fmaf(left[y][k], right[k][x], sum);
    __syncthreads();
  }
  if (row < size && column < size) c[row * size + column] = __float2half(sum);
}
