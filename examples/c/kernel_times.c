// Prints each kernel of a running process as it finishes, until the process ends.
//
//   cc kernel_times.c $(pkg-config --cflags --libs rocprofd) -o kernel_times
//   ./kernel_times PID

#include <inttypes.h>
#include <rocprofd/rocprofd.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(rocprofd_status_t status) {
  if (status == ROCPROFD_OK) return;
  fprintf(stderr, "%s\n", rocprofd_last_error());
  exit(1);
}

static void PrintKernels(const rocprofd_batch_t* batch, void* user_data) {
  FILE* out = user_data;
  for (size_t i = 0; i < batch->count; ++i) {
    const rocprofd_record_header_t* header = batch->headers[i];
    const rocprofd_record_t* record = header->record;
    if (record->status != ROCPROFD_WORK_DONE) continue;  // It has no times.
    const rocprofd_dispatch_t* dispatch = (const rocprofd_dispatch_t*)record;
    fprintf(out, "%12" PRIu64 " ns  gpu %" PRIu32 "  %s\n", record->end_ns - record->start_ns,
            dispatch->gpu_id, header->name);
  }
  fflush(out);
}

int main(int argc, char** argv) {
  const uint32_t pid = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
  if (pid == 0) {
    fprintf(stderr, "usage: %s PID\n", argv[0]);
    return 2;
  }
  const rocprofd_session_options_t session_options = {
      .size = sizeof session_options,
      .pids = &pid,
      .pid_count = 1,
  };
  const rocprofd_buffer_options_t buffer_options = {
      .size = sizeof buffer_options,
      .kinds = ROCPROFD_KIND_BIT(ROCPROFD_KIND_KERNEL_DISPATCH),
      .callback = PrintKernels,
      .user_data = stdout,
  };

  rocprofd_connection_t* connection;
  rocprofd_session_t* session;
  Check(rocprofd_connect(NULL, &connection));
  Check(rocprofd_session_create(connection, &session_options, &session));
  Check(rocprofd_buffer_create(session, &buffer_options, NULL));
  Check(rocprofd_session_start(session));
  fprintf(stderr, "recording in session %s\n", rocprofd_session_id(session));
  Check(rocprofd_session_wait(session));

  rocprofd_completeness_t completeness = {.size = sizeof completeness};
  Check(rocprofd_session_get_completeness(session, &completeness));
  fputs(completeness.problems, stderr);
  Check(rocprofd_session_destroy(session));
  rocprofd_disconnect(connection);
  return completeness.complete ? 0 : 3;
}
