// Keeps a real GPU's waves alive for long enough to be sampled, and touches no memory.

kernel void doze(void) {
  for (uint i = 0; i < 4096; ++i) __builtin_amdgcn_s_sleep(1);
}
