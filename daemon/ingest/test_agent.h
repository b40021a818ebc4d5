// An agent's end of the protocol, for tests and fuzzers. It does as it is told, right or wrong.
#pragma once

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <string_view>
#include <utility>

#include "base/unique_fd.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/gpu_lease.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

class TestAgent {
 public:
  ~TestAgent() {
    if (header_ != nullptr) munmap(header_, sizeof *header_);
  }

  // Returns the daemon's end.
  UniqueFd Connect() {
    int ends[2];
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends);
    socket_ = UniqueFd(ends[0]);
    return UniqueFd(ends[1]);
  }

  void Send(std::string_view packet) {
    send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
  }

  // Takes in all that the daemon has sent.
  void Receive() {
    for (char packet[abi::kMaxMessageBytes];;) {
      iovec bytes{packet, sizeof packet};
      alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
      msghdr message{.msg_iov = &bytes,
                     .msg_iovlen = 1,
                     .msg_control = control,
                     .msg_controllen = sizeof control};
      const ssize_t size = recvmsg(socket_.get(), &message, 0);
      if (size <= 0) return;
      int passed = -1;
      if (const cmsghdr* rights = CMSG_FIRSTHDR(&message)) {
        std::memcpy(&passed, CMSG_DATA(rights), sizeof passed);
      }
      UniqueFd memory(passed);
      abi::ParseMessage({packet, packet + size}, configure_);
      if (abi::ParseMessage({packet, packet + size}, welcome_)) {
        Map(std::move(memory));
      } else if (abi::LeaseOffer offer; abi::ParseMessage({packet, packet + size}, offer)) {
        lease_memory_ = std::move(memory);
      }
    }
  }

  // The answer to the last Configure.
  abi::Configured Answer() const { return {.sequence = configure_.sequence}; }

  // Takes in what the daemon has sent, and answers a Configure that it has not answered yet.
  void AnswerNews() {
    Receive();
    const abi::Configured answer = Answer();
    if (std::exchange(answered_, answer.sequence) != answer.sequence)
      Send({reinterpret_cast<const char*>(&answer), sizeof answer});
  }

  // Returns null until the agent has been welcomed.
  abi::SharedHeader* header() { return header_; }

  // The memfd of the last LeaseOffer.
  int lease_memory() const { return lease_memory_.get(); }

  // Appends to a ring, whether or not there is room.
  void Write(uint32_t ring, std::string_view bytes) {
    if (header_ == nullptr) return;
    const uint64_t start = abi::kRingsOffset + uint64_t{ring} * abi::kRingBytes;
    while (!bytes.empty()) {
      const uint64_t offset = header_->rings[ring].head % abi::kRingBytes;
      const std::string_view piece = bytes.substr(0, abi::kRingBytes - offset);
      if (pwrite(memory_.get(), piece.data(), piece.size(), start + offset) < 0) return;
      header_->rings[ring].head += piece.size();
      bytes.remove_prefix(piece.size());
    }
  }

  // Appends to a chunk, which is begun anew if it is unused or closed.
  void WriteChunk(uint32_t chunk, std::string_view bytes) {
    if (header_ == nullptr) return;
    abi::ChunkState state{header_->chunks[chunk].state};
    if (state.word == 0 || state.closed()) {
      state.word = ++header_->last_sequence << abi::ChunkState::kSequenceShift;
    }
    const uint64_t start = abi::kChunksOffset + uint64_t{chunk} * welcome_.chunk_bytes;
    if (pwrite(memory_.get(), bytes.data(), bytes.size(), start + state.bytes()) < 0) return;
    if (header_->chunks_used <= chunk) header_->chunks_used = chunk + 1;
    header_->chunks[chunk].state = state.word + bytes.size();
  }

 private:
  void Map(UniqueFd memory) {
    memory_ = std::move(memory);
    header_ = static_cast<abi::SharedHeader*>(
        mmap(nullptr, sizeof *header_, PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0));
  }

  UniqueFd socket_;
  UniqueFd memory_;
  UniqueFd lease_memory_;
  abi::Welcome welcome_;
  abi::Configure configure_;
  uint64_t answered_ = 0;
  abi::SharedHeader* header_ = nullptr;
};

}  // namespace rocprofd::daemon
