// Finds the function that one of the agent's few exports stands in front of, on the thread that
// calls the export.
#pragma once

namespace rocprofd::agent {

// The definition that one of our exported functions hides from `caller`, a return address. Returns
// null if no library in the process has one. It takes the loader's lock.
void* NextSymbol(const char* name, void* caller);

// The first definition in a library that was loaded after the agent, whoever may see it.
void* FindAfterAgent(const char* name);

}  // namespace rocprofd::agent
