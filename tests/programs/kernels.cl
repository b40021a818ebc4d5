// The kernels of the HSA test programs. Those pass zeroed arguments, so a real GPU finishes each at
// once; on the virtual GPU, tests give them times by name.

#define LANE __builtin_amdgcn_workitem_id_x()

kernel void vector_add(global float* sum, global const float* addend) {
  if (sum) sum[LANE] += addend[LANE];
}

kernel void matrix_multiply(global float* product, global const float* matrix, uint size) {
  for (uint i = 0; i < size; ++i) product[LANE] += matrix[LANE * size + i] * matrix[i * size];
}

kernel void relu(global float* values) {
  if (values && values[LANE] < 0) values[LANE] = 0;
}

kernel void all_reduce(global float* total, global const float* parts, uint peers) {
  for (uint peer = 0; peer < peers; ++peer) total[LANE] += parts[peer];
}

kernel void spin_wait(global volatile int* flag) {
  while (flag && *flag == 0) {
  }
}
