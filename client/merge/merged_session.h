// Makes one description of a node, and one of a session, from those of several nodes. The parts
// must have been through Align().
#pragma once

#include <span>

#include "client/merge/node_part.h"

namespace rocprofd::merge {

// The result has the GPUs of all nodes, numbered in the order of the list, and the first node's
// CPUs.
v1::Node MergeNodes(std::span<const NodePart> parts);

// Sums the nodes' accounts. A node that has failed makes the session incomplete.
v1::Session MergeSessions(std::span<const NodePart> parts);

}  // namespace rocprofd::merge
