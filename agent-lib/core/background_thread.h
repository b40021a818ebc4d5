// Starts a thread that disturbs the application as little as it can: the thread takes none of the
// application's signals, and its stack has a bounded size.
#pragma once

#include <pthread.h>

#include <optional>

namespace rocprofd::agent {

// Returns nothing if the process cannot have another thread. The caller must join the thread.
std::optional<pthread_t> StartBackgroundThread(void* (*run)(void*), void* argument);

}  // namespace rocprofd::agent
