// ThreadSanitizer's shared runtime has no operator new, and libstdc++'s would hide from the
// suppressions which library allocates. This one is a jump, so the caller stays in sight.

#include <cstdlib>

void* operator new(std::size_t size) { return std::malloc(size); }
