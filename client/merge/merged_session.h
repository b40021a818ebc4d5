// One description from those of several nodes, which Align() has been through.
#pragma once

#include <span>

#include "client/merge/node_part.h"

namespace rocprofd::merge {

// Has the GPUs of all, numbered in the order of the list, and the first one's CPUs.
v1::Node MergeNodes(std::span<const NodePart> parts);

// Sums their accounts. A node that has failed makes it incomplete.
v1::Session MergeSessions(std::span<const NodePart> parts);

}  // namespace rocprofd::merge
