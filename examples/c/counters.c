// Counts around the next dispatches of a running process, and prints each counter's sum and the
// largest of its values.
//
//   cc counters.c $(pkg-config --cflags --libs rocprofd) -o counters
//   ./counters PID DISPATCHES COUNTER...

#include <inttypes.h>
#include <rocprofd/rocprofd.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(rocprofd_status_t status) {
  if (status == ROCPROFD_OK) return;
  fprintf(stderr, "%s\n", rocprofd_last_error());
  exit(1);
}

static void Print(const rocprofd_batch_t* batch, void* user_data) {
  for (size_t i = 0; i < batch->count; ++i) {
    const rocprofd_record_header_t* header = batch->headers[i];
    if (header->kind != ROCPROFD_KIND_DISPATCH_COUNTS) continue;
    const rocprofd_counts_t* counts = (const rocprofd_counts_t*)header->record;
    const uint64_t* values = rocprofd_counts_values(counts);
    uint64_t largest = 0;
    for (uint32_t j = 0; j < rocprofd_counts_size(counts); ++j) {
      if (values[j] > largest) largest = values[j];
    }
    fprintf(user_data, "dispatch %" PRIu64 " %s sum %" PRIu64 " max %" PRIu64 "\n",
            counts->dispatch_id, header->name, counts->sum, largest);
  }
}

int main(int argc, char** argv) {
  const uint32_t pid = argc > 3 ? strtoul(argv[1], NULL, 10) : 0;
  if (pid == 0) {
    fprintf(stderr, "usage: %s PID DISPATCHES COUNTER...\n", argv[0]);
    return 2;
  }
  const rocprofd_session_options_t session_options = {
      .size = sizeof session_options,
      .pids = &pid,
      .pid_count = 1,
  };
  const rocprofd_counter_options_t counter_options = {
      .size = sizeof counter_options,
      .names = (const char* const*)argv + 3,
      .name_count = argc - 3,
      .max_dispatches = strtoull(argv[2], NULL, 10),
  };
  const rocprofd_buffer_options_t buffer_options = {
      .size = sizeof buffer_options,
      .kinds = ROCPROFD_KIND_BIT(ROCPROFD_KIND_DISPATCH_COUNTS),
      .callback = Print,
      .user_data = stdout,
  };

  rocprofd_connection_t* connection;
  rocprofd_session_t* session;
  Check(rocprofd_connect(NULL, &connection));
  Check(rocprofd_session_create(connection, &session_options, &session));
  Check(rocprofd_session_add_counters(session, &counter_options));
  Check(rocprofd_buffer_create(session, &buffer_options, NULL));
  Check(rocprofd_session_start(session));
  fprintf(stderr, "counting in session %s\n", rocprofd_session_id(session));
  Check(rocprofd_session_wait(session));

  rocprofd_completeness_t completeness = {.size = sizeof completeness};
  Check(rocprofd_session_get_completeness(session, &completeness));
  fputs(completeness.problems, stderr);
  Check(rocprofd_session_destroy(session));
  rocprofd_disconnect(connection);
  return completeness.complete ? 0 : 3;
}
