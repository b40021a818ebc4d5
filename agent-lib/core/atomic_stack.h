#pragma once

#include <atomic>
#include <utility>

namespace rocprofd::agent {

// Hands nodes, which have a `next` member, from any threads to any other without a lock. Nodes are
// only ever taken all at once, so there is no ABA problem.
template <typename Node>
class AtomicStack {
 public:
  void Push(Node* node) {
    node->next = top_.load(std::memory_order_relaxed);
    while (!top_.compare_exchange_weak(node->next, node, std::memory_order_release)) {
    }
  }

  Node* TakeNewestFirst() {
    if (top_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return top_.exchange(nullptr, std::memory_order_acquire);
  }

  Node* TakeOldestFirst() {
    Node* oldest = nullptr;
    for (Node* node = TakeNewestFirst(); node != nullptr;) {
      Node* older = std::exchange(node->next, oldest);
      oldest = std::exchange(node, older);
    }
    return oldest;
  }

 private:
  std::atomic<Node*> top_ = nullptr;
};

}  // namespace rocprofd::agent
