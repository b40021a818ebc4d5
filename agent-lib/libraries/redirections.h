// Gets the agent in front of HIP, RCCL and ROCTx without exporting any of their names, which would
// shadow a program's own and make it believe in a library that is not there.
//
// When such a library has been loaded, and before any of its users has run, the agent changes the
// values in the library's own table of symbols. Whoever then asks the loader for a function gets a
// probe: by a lazy call, dlsym(), ctypes or hipGetProcAddress(). The addresses that the loader has
// handed out already are changed where it put them. No code is changed, and the libraries' slots
// for a callback stay free for PyTorch's profiler.
#pragma once

#include <link.h>

#include <functional>

#include "agent-lib/libraries/traced_library.h"

namespace rocprofd::agent {

std::span<const TracedLibrary* const> TracedLibraries();

// Called by each library and program as it begins to initialize, on the thread that loads it.
void RedirectNewLibraries();

// Reports a gap for each library whose calls are wanted and may be going past the agent. It takes
// the loader's lock, so it is for when a session begins or ends.
void ReportMissedLibraries();
// Works like ForEachObject(), but `visit` may throw, and no fork() happens meanwhile.
void ForEachLoadedObject(const std::function<bool(const dl_phdr_info&)>& visit);
// The fork handlers call the next two functions, or the child might find the loader's lock held for
// ever.
void PauseReportsForFork();
void ResumeReportsAfterFork();

// Returns the address of another function of the same copy of a library, or 0 if it has no such
// function.
uintptr_t OriginalBeside(const Redirection& known, uint16_t function_id);

// Returns null unless `address` is one that the agent has put in a function's place.
const Redirection* RedirectionAt(const void* address);

}  // namespace rocprofd::agent
