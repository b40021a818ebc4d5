// Linked into the GPU programs of a sanitized build. ROCm and the device order their copies and
// frees by signals that ThreadSanitizer cannot see, so here it checks only our own loads and
// stores. Suppressing those libraries instead would also hide their locks, on which the agent
// relies. ROCr leaves threads unjoined.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
const char* __tsan_default_options(void) {
  return "ignore_interceptors_accesses=1:report_thread_leaks=0";
}
