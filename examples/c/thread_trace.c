// Takes a thread trace of a running process's next matching kernel, on shader engines 0 and 1, and
// writes each engine's stream to the current directory.
//
//   cc thread_trace.c $(pkg-config --cflags --libs rocprofd) -o thread_trace
//   ./thread_trace PID REGEX

#include <inttypes.h>
#include <rocprofd/rocprofd.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(rocprofd_status_t status) {
  if (status == ROCPROFD_OK) return;
  fprintf(stderr, "%s\n", rocprofd_last_error());
  exit(1);
}

static void Save(const rocprofd_shader_chunk_t* chunk, void* user_data) {
  char name[128];
  snprintf(name, sizeof name, "%" PRIu32 "_%" PRIu32 "_shader_engine_%" PRIu32 "_%" PRIu64 ".att",
           chunk->pid, chunk->gpu_id, chunk->shader_engine, chunk->dispatch_id);
  FILE* file = fopen(name, chunk->offset == 0 ? "wb" : "ab");
  if (!file || fwrite(chunk->bytes, 1, chunk->byte_count, file) != chunk->byte_count ||
      fclose(file) != 0) {
    perror(name);
    exit(1);
  }
  if (chunk->is_last) fprintf(user_data, "%s %s\n", name, chunk->kernel_name);
}

int main(int argc, char** argv) {
  const uint32_t pid = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
  if (pid == 0) {
    fprintf(stderr, "usage: %s PID REGEX\n", argv[0]);
    return 2;
  }
  const rocprofd_session_options_t session_options = {
      .size = sizeof session_options,
      .pids = &pid,
      .pid_count = 1,
      .kernel_include_regex = argv[2],
  };
  const rocprofd_trace_counter_t counter = {.name = "SQ_INSTS_VALU"};
  const rocprofd_thread_trace_options_t trace_options = {
      .size = sizeof trace_options,
      .shader_engine_mask = 0x3,
      .counter_period = 8,
      .counters = &counter,
      .counter_count = 1,
      .callback = Save,
      .user_data = stdout,
  };

  rocprofd_connection_t* connection;
  rocprofd_session_t* session;
  Check(rocprofd_connect(NULL, &connection));
  Check(rocprofd_session_create(connection, &session_options, &session));
  Check(rocprofd_session_add_thread_trace(session, &trace_options));
  Check(rocprofd_session_start(session));
  fprintf(stderr, "tracing in session %s\n", rocprofd_session_id(session));
  Check(rocprofd_session_wait(session));

  rocprofd_completeness_t completeness = {.size = sizeof completeness};
  Check(rocprofd_session_get_completeness(session, &completeness));
  fputs(completeness.problems, stderr);
  Check(rocprofd_session_destroy(session));
  rocprofd_disconnect(connection);
  return completeness.complete ? 0 : 3;
}
