// The probes of RCCL's functions. They run whether or not anything records, at the cost of an
// uncontended lock or three beside a launch of several microseconds.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "agent-lib/core/call_probe.h"
#include "agent-lib/libraries/rccl/communicators.h"
#include "agent-lib/libraries/redirections.h"

namespace rocprofd::agent {
namespace {

namespace id = abi::id;

constexpr uint32_t kInProgress = 7;
constexpr uint8_t kProgramsOwnReduction = 5;
constexpr size_t kUniqueIdWords = 16;
// By ncclDataType_t.
constexpr uint8_t kTypeBytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

// ncclGroupSimulateEnd ends a group without running it. Its calls are not recorded, so it has the
// id of no function.
constexpr uint16_t kGroupSimulateEnd = abi::kMaxFunctionIds - 1;

// Where a function has the parameters that matter, as places among its words; -1 if it has none.
struct Places {
  int8_t comm = -1, stream = -1, count = -1, counts = -1, type = -1, reduction = -1, peer = -1;
  int8_t new_comm = -1, rank = -1, ranks = -1, unique_id = -1, unique_ids = -1, config = -1;
};

constexpr Places PlacesOf(const abi::Function& function) {
  constexpr std::pair<std::string_view, int8_t Places::*> kNames[] = {
      {"comm", &Places::comm},          {"stream", &Places::stream}, {"count", &Places::count},
      {"sendcounts", &Places::counts},  {"datatype", &Places::type}, {"op", &Places::reduction},
      {"root", &Places::peer},          {"peer", &Places::peer},     {"newcomm", &Places::new_comm},
      {"rank", &Places::rank},          {"nranks", &Places::ranks},  {"commId", &Places::unique_id},
      {"commIds", &Places::unique_ids}, {"config", &Places::config}};
  Places places;
  function.ForEachParameter([&](const abi::Parameter& parameter) {
    for (const auto& [name, place] : kNames) {
      if (name == parameter.name) places.*place = static_cast<int8_t>(parameter.first_word);
    }
  });
  return places;
}

// Returns 0 for a function that is no operation.
constexpr uint8_t OperationOf(uint16_t function) {
  constexpr std::pair<uint16_t, rocprofd_collective_operation_t> kOperations[] = {
      {id::ncclAllReduce, ROCPROFD_ALL_REDUCE},
      {id::ncclAllReduceWithBias, ROCPROFD_ALL_REDUCE},
      {id::ncclAllGather, ROCPROFD_ALL_GATHER},
      {id::ncclReduceScatter, ROCPROFD_REDUCE_SCATTER},
      {id::ncclBroadcast, ROCPROFD_BROADCAST},
      {id::ncclBcast, ROCPROFD_BROADCAST},
      {id::ncclReduce, ROCPROFD_REDUCE},
      {id::ncclGather, ROCPROFD_GATHER},
      {id::ncclScatter, ROCPROFD_SCATTER},
      {id::ncclAllToAll, ROCPROFD_ALL_TO_ALL},
      {id::ncclAllToAllv, ROCPROFD_ALL_TO_ALL_V},
      {id::ncclSend, ROCPROFD_SEND},
      {id::ncclRecv, ROCPROFD_RECV}};
  for (const auto& [known, operation] : kOperations) {
    if (known == function) return operation;
  }
  return 0;
}

// Whether the operation's count is that of each rank's part.
bool CountsParts(uint8_t operation) {
  return operation == ROCPROFD_ALL_GATHER || operation == ROCPROFD_REDUCE_SCATTER ||
         operation == ROCPROFD_GATHER || operation == ROCPROFD_SCATTER ||
         operation == ROCPROFD_ALL_TO_ALL;
}

RcclOutcome OutcomeOf(uint32_t result) {
  if (result == 0) return RcclOutcome::kDone;
  return result == kInProgress ? RcclOutcome::kInProgress : RcclOutcome::kFailed;
}

// The unique id holds the key to the job's sockets, so only a hash of it is kept.
uint64_t HashOfUniqueId(const void* unique_id) {
  uint64_t words[kUniqueIdWords];
  std::memcpy(words, unique_id, sizeof words);
  uint64_t hash = 0;
  for (const uint64_t word : words) hash = MixIntoId(hash, word);
  return hash;
}

// One call of the application's, from before RCCL has it until it returns. It has no destructor.
class RcclCall {
 public:
  RcclCall(const Redirection& called, const Places& places, const Word* words)
      : called_(called), id_(called.function->id), places_(places), words_(words) {}

  void Begin(uint64_t correlation_id, const EarlyTime& start) {
    if (id_ == id::ncclGroupStart) {
      ++g_thread.rccl_group_depth;
    } else if (id_ == id::ncclGroupEnd || id_ == kGroupSimulateEnd) {
      if (g_thread.rccl_group_depth == 0) return;
      if (--g_thread.rccl_group_depth != 0) return;
      WithCommunicators([](Communicators& all) { all.BeginGroupEnd(); });
      is_tracked_ = true;
    } else if (id_ == id::ncclCommInitAll) {
      BeginCreationOfAll();
    } else if (places_.comm >= 0 && comm() == 0) {
      return;  // RCCL will refuse it.
    } else if (places_.new_comm >= 0) {
      BeginCreation();
    } else if (id_ == id::ncclCommDestroy || id_ == id::ncclCommAbort) {
      WithCommunicators([&](Communicators& all) { all.Close(comm()); });
    } else if (const uint8_t operation = OperationOf(id_); operation != 0) {
      BeginOperation(operation, correlation_id, start);
    }
  }

  void End(uint32_t result) const {
    if (id_ == id::ncclCommGetAsyncError && result == 0 && *Pointer<uint32_t>(1) == 0) {
      WithCommunicators([&](Communicators& all) { all.OnReady(comm()); });
    }
    if (!is_tracked_) return;
    const RcclOutcome outcome = id_ == kGroupSimulateEnd ? RcclOutcome::kFailed : OutcomeOf(result);
    if (g_thread.rccl_group_depth == 0) {
      WithCommunicators([&](Communicators& all) { all.EndOutermostCall(outcome); });
    } else if (outcome == RcclOutcome::kFailed && OperationOf(id_) != 0) {
      WithCommunicators([](Communicators& all) { all.CancelLastCall(); });
    }
  }

 private:
  Word comm() const { return words_[places_.comm]; }
  // A register holds rubbish above an int.
  uint32_t Int(int place) const { return place >= 0 ? static_cast<uint32_t>(words_[place]) : 0; }
  template <typename Value>
  const Value* Pointer(int place) const {
    return reinterpret_cast<const Value*>(words_[place]);
  }

  void BeginCreation() {
    const auto* place = Pointer<uint64_t>(places_.new_comm);
    if (place == nullptr || (places_.unique_ids >= 0 && words_[places_.unique_ids] == 0)) return;
    g_thread.creates_communicator = is_tracked_ = true;
    WithCommunicators([&](Communicators& all) {
      if (Communicator* added = AddTo(all, place)) added->blocks = WillBlock(added->blocks);
    });
  }

  Communicator* AddTo(Communicators& all, const uint64_t* place) const {
    if (id_ == id::ncclCommSplit) return all.BeginSplit(comm(), Int(1), place);
    if (id_ == id::ncclCommShrink) return all.BeginShrink(comm(), HashOfExcluded(), place);
    const void* unique_id =
        places_.unique_id >= 0 ? &words_[places_.unique_id] : Pointer<void>(places_.unique_ids);
    return all.BeginCreation(HashOfUniqueId(unique_id), Int(places_.rank), Int(places_.ranks),
                             place);
  }

  // Tells whether the new communicator blocks. The results of its calls cannot tell, since those of
  // a non-blocking one may be successes too.
  bool WillBlock(bool without_config) const {
    // The start of an ncclConfig_t.
    struct Config {
      size_t size;
      uint32_t magic;
      uint32_t version;
      int32_t blocking;
    };
    const char* forced = getenv("NCCL_COMM_BLOCKING");
    if (forced != nullptr && (*forced == '0' || *forced == '1')) return *forced == '1';
    // ncclCommInitRankMulti() has a number there.
    const bool has_config = places_.config >= 0 && words_[places_.config] != 0 &&
                            std::strcmp(called_.function->symbol, "ncclCommInitRankMulti") != 0;
    return has_config ? Pointer<Config>(places_.config)->blocking != 0 : without_config;
  }

  // The hash is a sum, since ranks may list the excluded ones in any order.
  uint64_t HashOfExcluded() const {
    const auto* ranks = Pointer<int32_t>(1);
    uint64_t sum = 0;
    for (int32_t i = 0; ranks != nullptr && i < static_cast<int32_t>(Int(2)); ++i) {
      sum += MixIntoId(0, ranks[i]);
    }
    return sum;
  }

  // ncclCommInitAll creates all ranks in this process, and takes no unique id.
  void BeginCreationOfAll() {
    const auto* places = Pointer<uint64_t>(0);
    const uint32_t ranks = Int(1);
    if (places == nullptr || ranks > abi::kMaxGpusPerProcess) return;
    g_thread.creates_communicator = is_tracked_ = true;
    const uint64_t hash = MixIntoId(abi::BoottimeNs(), getpid());
    WithCommunicators([&](Communicators& all) {
      for (uint32_t rank = 0; rank < ranks; ++rank) {
        all.BeginCreation(hash, rank, ranks, &places[rank]);
      }
    });
  }

  void BeginOperation(uint8_t operation, uint64_t correlation_id, const EarlyTime& start) {
    UnlaunchedCall begun{
        .call = {.peer = Int(places_.peer),
                 .operation = operation,
                 .data_type = static_cast<uint8_t>(Int(places_.type)),
                 .reduction = static_cast<uint8_t>(
                     std::min<uint32_t>(Int(places_.reduction), kProgramsOwnReduction)),
                 .stage = g_thread.rccl_group_depth != 0 ? abi::CollectiveStage::kInGroup
                                                         : abi::CollectiveStage::kInCall},
        .stream = words_[places_.stream],
        .correlation_id = correlation_id,
        .start = start};
    // Only RCCL knows the rank and the size of a communicator that was split from another.
    std::optional<std::pair<uint32_t, uint32_t>> asked;
    auto begin = [&](Communicators& all) {
      Communicator& communicator = all.Find(comm());
      if (asked) std::tie(communicator.rank, communicator.ranks) = *asked;
      if (communicator.ranks == 0 && !asked) return;
      begun.call.bytes = BytesOf(operation, communicator.ranks);
      all.BeginCall(communicator, begun);
      is_tracked_ = true;
    };
    WithCommunicators(begin);
    if (is_tracked_) return;
    asked = {Ask(id::ncclCommUserRank), Ask(id::ncclCommCount)};
    WithCommunicators(begin);
  }

  uint32_t Ask(uint16_t function) const {
    int32_t answer = 0;
    const uintptr_t original = OriginalBeside(called_, function);
    if (original != 0) reinterpret_cast<int (*)(Word, int32_t*)>(original)(comm(), &answer);
    return answer;
  }

  uint64_t BytesOf(uint8_t operation, uint32_t ranks) const {
    uint64_t count = places_.count >= 0 ? words_[places_.count] : 0;
    if (const auto* counts = places_.counts >= 0 ? Pointer<size_t>(places_.counts) : nullptr) {
      for (const size_t each : std::span(counts, ranks)) count += each;
    }
    const uint32_t type = Int(places_.type);
    return count * (CountsParts(operation) ? ranks : 1) *
           (type < std::size(kTypeBytes) ? kTypeBytes[type] : 0);
  }

  const Redirection& called_;
  const uint16_t id_;
  const Places& places_;
  const Word* const words_;
  bool is_tracked_ = false;
};

template <uint16_t kId,
          typename Indices = std::make_index_sequence<abi::FindFunction(kId)->words()>>
struct Probe;

template <uint16_t kId, size_t... kIndex>
struct Probe<kId, std::index_sequence<kIndex...>> {
  static constexpr Places kPlaces = PlacesOf(*abi::FindFunction(kId));

  static Word Enter(RedirectionArgument argument, WordAt<kIndex>... arguments) {
    const Redirection& called = argument.get();
    const auto original = reinterpret_cast<Word (*)(WordAt<kIndex>...)>(called.original);
    if (!IsInRccl(reinterpret_cast<void*>(called.original))) g_process.rccl.library = &called;
    // RCCL makes an all-to-all of its own sends and receives, also on its own threads.
    const void* caller = __builtin_return_address(0);
    if (IsInRccl(caller) || IsNested(g_thread.outer_rccl_call, caller))
      return original(arguments...);

    const Word words[] = {arguments..., 0};
    const uint64_t correlation_id = NextCorrelationId();
    const EarlyTime start;
    RcclCall call(called, kPlaces, words);
    call.Begin(correlation_id, start);
    g_thread.outer_rccl_call = &called;
    const Word result = original(arguments...);
    g_thread.outer_rccl_call = nullptr;
    call.End(result);

    const uint16_t id = called.function->id;
    if (const CallMode mode = g_probes.ModeOf(id); mode != CallMode::kOff) {
      RecordCall({id, ROCPROFD_KIND_RCCL_CALL, /*returns_status=*/true}, mode, correlation_id,
                 start.In(g_probes.clock()), result, (IsSecret(kIndex) ? 0 : arguments)...);
    }
    return result;
  }

  static constexpr bool IsSecret(int word) {
    return kPlaces.unique_id >= 0 && word >= kPlaces.unique_id;
  }
};

#define PLAIN(number, name, result, parameters) \
  TracedFunction{#name, AddressOf<&Probe<number>::Enter>, number},

constexpr auto kFunctions = std::to_array<TracedFunction>({
    ROCPROFD_RCCL_FUNCTIONS(PLAIN)
    // The first two are NCCL's later spellings, and the third is RCCL 5's with one more parameter.
    {"ncclAlltoAll", AddressOf<&Probe<id::ncclAllToAll>::Enter>, id::ncclAllToAll},
    {"ncclAlltoAllv", AddressOf<&Probe<id::ncclAllToAllv>::Enter>, id::ncclAllToAllv},
    {"ncclCommInitRankMulti", AddressOf<&Probe<id::ncclCommInitRankConfig>::Enter>,
     id::ncclCommInitRankConfig},
    // Any probe of a function with one pointer can pass its call on.
    {"ncclGroupSimulateEnd", AddressOf<&Probe<id::ncclGetVersion>::Enter>, kGroupSimulateEnd},
});

}  // namespace

constinit const TracedLibrary kRccl{
    "ncclCommInitRank", kFunctions,
    abi::KindBit(ROCPROFD_KIND_RCCL_CALL) | abi::KindBit(ROCPROFD_KIND_COLLECTIVE),
    abi::Unseen::kCollectives};

}  // namespace rocprofd::agent
