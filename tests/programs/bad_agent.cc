// bad_agent MODE: stands in for an agent that has gone wrong, towards the daemon in
// ROCPROFD_RUNTIME_DIR. It says "ready" once the daemon has met the misbehaviour, and goes on until
// the end of its input.

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::test {
namespace {

void Require(bool condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(EXIT_FAILURE);
}

// Sleeps for a moment. Returns false at the end of the input.
bool GoesOn(int ms = 1) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, ms) == 0;
}

void SayReady() {
  static bool has_said = false;
  if (!std::exchange(has_said, true)) puts("ready");
  fflush(stdout);
}

int Connect() {
  const char* directory = getenv(abi::kRuntimeDirVariable);
  Require(directory != nullptr, abi::kRuntimeDirVariable);
  sockaddr_un address{.sun_family = AF_UNIX};
  abi::SetText(address.sun_path, std::string(directory) + "/" + abi::kAgentSocketName);
  const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  Require(connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "connect");
  return fd;
}

template <typename Message>
void Send(int socket, const Message& message) {
  send(socket, &message, sizeof message, MSG_NOSIGNAL);
}

int ConnectAndGreet() {
  const int socket = Connect();
  Send(socket, abi::Hello{.protocol_version = abi::kProtocolVersion, .instance = 1});
  return socket;
}

// Keeps to the protocol on the socket, and leaves the shared memory to its user.
class Agent {
 public:
  Agent() {
    iovec bytes{&welcome_, sizeof welcome_};
    int memfd = -1;
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof memfd)];
    msghdr message{.msg_iov = &bytes,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof control};
    Require(recvmsg(socket_, &message, 0) > 0 && message.msg_controllen != 0, "no welcome");
    memcpy(&memfd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof memfd);
    void* memory = mmap(nullptr, abi::kChunksOffset + size_t{chunks()} * welcome_.chunk_bytes,
                        PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    Require(memory != MAP_FAILED, "mmap");
    header_ = static_cast<abi::SharedHeader*>(memory);
    header_->chunks_used = chunks();
    Answer(/*flags=*/0);
  }

  uint32_t chunks() const { return welcome_.chunk_count; }
  uint64_t releases() const { return header_->releases; }
  std::atomic<uint64_t>& head(uint32_t ring) { return header_->rings[ring].head; }
  uint64_t tail(uint32_t ring) const { return header_->rings[ring].tail; }
  char* data(uint32_t ring) {
    return reinterpret_cast<char*>(header_) + abi::kRingsOffset + size_t{ring} * abi::kRingBytes;
  }
  std::span<char> all_chunks() {
    return {data(abi::kRings), size_t{chunks()} * welcome_.chunk_bytes};
  }

  template <typename Record>
  rocprofd_record_t Header(uint16_t kind, uint16_t operation) const {
    const uint64_t now = abi::ReadClock(welcome_.clock);
    return {.size = sizeof(Record),
            .kind = kind,
            .operation = operation,
            .start_ns = now,
            .end_ns = now};
  }

  // Answers the daemon, and then does what the free function of this name does.
  bool GoesOn() {
    Answer(MSG_DONTWAIT);
    return test::GoesOn();
  }

  void AwaitRead(uint32_t ring) {
    while (tail(ring) != head(ring) && GoesOn()) {
    }
  }

  // Waits for room. Its `text` has a multiple of 8 bytes.
  template <typename Record>
  void Write(uint32_t ring, const Record& record, const std::string& text = "") {
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&record), sizeof record) + text;
    const uint64_t start = head(ring);
    if (start + bytes.size() > tail(ring) + abi::kRingBytes) AwaitRead(ring);
    const size_t first =
        bytes.copy(data(ring) + start % abi::kRingBytes, abi::kRingBytes - start % abi::kRingBytes);
    bytes.copy(data(ring), bytes.size(), first);
    head(ring) += bytes.size();
  }

  // Fills the chunks with copies of `record`, so that whatever their headers say is there.
  void Tile(rocprofd_record_t record) {
    record.data_size = abi::kCacheLine - record.size;  // So that it divides a chunk.
    for (size_t at = 0; at < all_chunks().size(); at += abi::kCacheLine) {
      memcpy(&all_chunks()[at], &record, sizeof record);
    }
  }

  // Claims that all chunks are full again, whether or not they have been released.
  void Refill() {
    for (uint32_t chunk = 0; chunk < chunks(); ++chunk) {
      header_->chunks[chunk].state = ++header_->last_sequence << abi::ChunkState::kSequenceShift |
                                     abi::ChunkState::kClosed | welcome_.chunk_bytes;
    }
  }

 private:
  void Answer(int flags) {
    abi::Configure configure;
    if (recv(socket_, &configure, sizeof configure, flags) <= 0) return;
    Send(socket_, abi::Configured{.sequence = configure.sequence, .from_the_start = 1});
  }

  const int socket_ = ConnectAndGreet();
  abi::Welcome welcome_;
  abi::SharedHeader* header_ = nullptr;
};

rocprofd_record_t Call(const Agent& agent) {
  return agent.Header<rocprofd_record_t>(ROCPROFD_KIND_HSA_CALL, abi::id::hsa_init);
}

void WriteGarbage() {
  Agent agent;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  for (std::mt19937_64 random; agent.GoesOn(); SayReady()) {
    const uint32_t ring = random() % abi::kRings;
    std::array<uint64_t, 512> garbage;
    std::ranges::generate(garbage, std::ref(random));
    agent.Write(ring, garbage);
    agent.AwaitRead(ring);
  }
}

void RunBackwards() {
  Agent agent;
  for (; agent.GoesOn(); SayReady()) {
    agent.Write(1, Call(agent));
    agent.AwaitRead(1);
    agent.head(1) -= 2 * sizeof(rocprofd_record_t);
    agent.AwaitRead(1);
  }
}

// Sizes and kinds flip between sense and nonsense while the daemon reads.
void ChangeWhatIsRead() {
  Agent agent;
  agent.Tile(Call(agent));
  const std::span<char> memory = agent.all_chunks();
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  for (std::mt19937_64 random; agent.GoesOn();) {
    agent.Refill();
    for (int i = 0; i < 100'000; ++i) {
      const uint64_t at = random() % memory.size() & ~(abi::kCacheLine - 1);
      volatile uint64_t& sizes = *reinterpret_cast<uint64_t*>(&memory[at]);
      const uint64_t sense = sizes;
      sizes = random();
      if (at + abi::kCacheLine != memory.size()) sizes = sense;  // The last record stays corrupt.
    }
    if (agent.releases() > uint64_t{4} * agent.chunks()) SayReady();
  }
}

void Flood(bool with_completions) {
  Agent agent;
  const rocprofd_record_t record =
      with_completions
          ? agent.Header<abi::Completion>(abi::kKindCompletion, ROCPROFD_KIND_KERNEL_DISPATCH)
          : Call(agent);
  agent.Tile(record);
  while (agent.GoesOn()) {
    agent.Refill();
    if (agent.releases() >= agent.chunks()) SayReady();
  }
}

void WriteSymbol(Agent& agent, uint32_t id, std::string name) {
  rocprofd_kernel_symbol_t symbol{
      agent.Header<rocprofd_kernel_symbol_t>(ROCPROFD_KIND_KERNEL_SYMBOL, ROCPROFD_CREATED), id};
  symbol.record.data_size = name.size();
  name.resize(abi::PaddedSize(name.size()));
  agent.Write(abi::kCatalogRing, symbol, name);
}

void FloodWithNames() {
  Agent agent;
  for (uint32_t id = 1; agent.GoesOn(); SayReady()) {
    for (int i = 0; i < 16; ++i) WriteSymbol(agent, id++, std::string(64 << 10, 'k'));
  }
}

// Each of these kernels' names would take years to demangle.
void DispatchCostlyNames() {
  std::string name = "_Z1fDpFv1AIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += std::string("S_IS") + previous + "_S" + previous + "_S" + previous + "_E";
  }
  Agent agent;
  for (uint32_t id = 1; agent.GoesOn(); SayReady()) {
    for (int i = 0; i < 1000; ++i, ++id) {
      WriteSymbol(agent, id, name + "E");
      const auto header = agent.Header<rocprofd_dispatch_t>(ROCPROFD_KIND_KERNEL_DISPATCH, 0);
      agent.Write(1, rocprofd_dispatch_t{.work = {header, id}, .kernel_id = id});
    }
    agent.AwaitRead(1);
  }
}

// Says "ready" when the daemon has closed them all.
void NeverSayHello() {
  std::vector<int> sockets(500);
  std::ranges::generate(sockets, Connect);
  for (const int socket : sockets) {
    char byte;
    Require(recv(socket, &byte, 1, 0) == 0, "the daemon spoke first");
  }
  SayReady();
  GoesOn(-1);
}

void Reconnect() {
  for (int count = 0; GoesOn(0); ++count) {
    close(ConnectAndGreet());
    if (count == 10'000) SayReady();
  }
}

// Answers what it has not read, so that the daemon's messages pile up.
void NeverRead() {
  const int socket = ConnectAndGreet();
  for (uint64_t count = 0; GoesOn(0); ++count) {
    Send(socket, abi::Configured{.sequence = count % 16});
    if (count == 1000) SayReady();
  }
}

const std::map<std::string, void (*)()> kModes = {
    {"garbage", WriteGarbage},
    {"backwards", RunBackwards},
    {"changing", ChangeWhatIsRead},
    {"records", [] { Flood(/*with_completions=*/false); }},
    {"completions", [] { Flood(/*with_completions=*/true); }},
    {"names", FloodWithNames},
    {"costly-names", DispatchCostlyNames},
    {"silent", NeverSayHello},
    {"reconnecting", Reconnect},
    {"deaf", NeverRead},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kModes.contains(argv[1]), "the mode is unknown");
  kModes.find(argv[1])->second();
}
