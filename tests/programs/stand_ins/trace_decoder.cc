// Plays AMD's librocprof-trace-decoder.so for the virtual GPU's gfx9 streams. Its interface and its
// behaviour follow the source of that library: it learns of code from the stream's markers, asks
// for each instruction's text and for the one after it, reads a branch's target from that text, and
// throws if it is refused. It shares no header with the client.
//
// The virtual GPU executes nothing, so the waves are the stream's but their paths are made up. A
// conditional branch backwards is taken twice and then passed; one forwards is never taken.
// Each instruction follows 2 idle cycles and takes 4, and s_waitcnt stalls for 96 more.
//
// STAND_IN_DECODER_FAULT is "throw", "status", or the number of a warning to give.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

struct Pc {
  uint64_t address;
  uint64_t id;
};
struct OccupancyRecord {
  Pc pc;
  uint64_t time;
  uint8_t place[4];  // Nothing, CU, SIMD, slot.
  uint32_t flags;    // Bit 0 tells a start, and newer versions use others.
};
struct CounterRecord {
  int64_t time;
  uint16_t counts[4];
  uint8_t cu;
  uint8_t bank;
};
struct InstructionRecord {
  uint32_t category_and_stall;
  int32_t duration;
  int64_t time;
  Pc pc;
};
struct StateRecord {
  int32_t type;
  int32_t duration;
};
struct WaveRecord {
  uint8_t place[8];  // CU, SIMD, slot.
  uint64_t size;
  int64_t begin;
  int64_t end;
  uint64_t state_count;
  uint64_t instruction_count;
  StateRecord* states;
  InstructionRecord* instructions;
};

enum RecordType { kVersion, kOccupancy, kCounters, kWave, kWarning, kFromTheFuture = 99 };
enum Category { kScalar = 2, kVector = 6, kTaken, kNotTaken, kImmediate };
enum StateType { kIdle = 1, kExecuting, kWaiting };
constexpr int kTooShort = 2, kInvalidData = 4;
constexpr uint32_t kLostItsWay = 2;
constexpr int kTokenBytes[] = {2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6};

using GetData = uint64_t(uint8_t**, uint64_t*, void*);
using TakeRecords = int(int, void*, uint64_t, void*);
using GetInstruction = int(char*, uint64_t*, uint64_t*, Pc, void*);

uint64_t Bits(uint64_t token, int first, int count) {
  return token >> first & ((uint64_t{1} << count) - 1);
}

class Parser {
 public:
  Parser(TakeRecords* take, GetInstruction* get, void* user)
      : take_(take), get_(get), user_(user) {}

  void Parse(const uint8_t* bytes, uint64_t size) {
    std::memcpy(&header_, bytes, sizeof header_);
    take_(kVersion, reinterpret_cast<void*>(9), 0, user_);
    take_(kFromTheFuture, nullptr, 1, user_);
    for (uint64_t at = sizeof header_; at < size && at + kTokenBytes[bytes[at] & 15] <= size;
         at += kTokenBytes[bytes[at] & 15], time_ += 4) {
      uint64_t token = 0;
      std::memcpy(&token, bytes + at, kTokenBytes[bytes[at] & 15]);
      Take(token);
    }
    take_(kOccupancy, occupancy_.data(), occupancy_.size(), user_);
    if (!counters_.empty()) take_(kCounters, counters_.data(), counters_.size(), user_);
  }

 private:
  struct Line {
    std::string text;
    uint64_t size = 0;
  };
  struct Code {
    uint64_t address, size, id;
  };

  void Take(uint64_t token) {
    const uint64_t type = Bits(token, 0, 4);
    if (type == 2 && Bits(token, 16, 16) == 0xc342) TakeUserData(token >> 32);
    if (type == 5 && Bits(token, 9, 7) == 0xc) entry_ = Bits(token, 16, 32) << 8;
    if (type == 5 && Bits(token, 9, 7) == 0xd) entry_ |= Bits(token, 16, 32) << 40;
    if (type == 3 || type == 6) TakeWave(token, /*is_start=*/type == 3);
    if (type != 14) return;
    CounterRecord& counters = counters_.emplace_back(CounterRecord{time_});
    for (int i = 0; i < 4; ++i) counters.counts[i] = Bits(token, 12 + 13 * i, 13);
    counters.cu = Bits(token, 6, 4);
    counters.bank = Bits(token, 10, 2);
  }

  // A marker's field is a word that names it, and then its value.
  void TakeUserData(uint64_t word) {
    if (field_ < 0) {
      if (Bits(word, 0, 8) == 4) field_ = Bits(word, 8, 4);
      return;
    }
    fields_[field_] = word;
    if (field_ == 0 && Bits(word, 0, 1) == 0)
      code_.push_back({fields_[2] | fields_[3] << 32, fields_[1] | fields_[4] << 32, word >> 2});
    field_ = -1;
  }

  void TakeWave(uint64_t token, bool is_start) {
    Pc pc{entry_, 0};
    for (const Code& code : code_) {
      if (entry_ - code.address < code.size) pc = {entry_ - code.address, code.id};
    }
    const uint8_t cu = Bits(token, 6, 4), slot = Bits(token, 10, 4), simd = Bits(token, 14, 2);
    occupancy_.push_back({pc, static_cast<uint64_t>(time_), {0, cu, simd, slot}, 0xf0U | is_start});
    if (is_start || cu != Bits(header_, 20, 5)) return;
    WaveRecord wave{{cu, simd, slot, 0, 0x11, 1}, sizeof wave, time_, time_};
    std::vector<InstructionRecord> instructions;
    std::vector<StateRecord> states;
    if (Bits(header_, 16 + simd, 1) != 0) Run(pc, wave, instructions, states);
    wave.state_count = states.size();
    wave.states = states.data();
    wave.instruction_count = instructions.size();
    wave.instructions = instructions.data();
    take_(kWave, &wave, 1, user_);
  }

  Line Ask(Pc pc) {
    Line line{std::string(16, '?')};
    uint64_t length = line.text.size();
    int status = get_(line.text.data(), &line.size, &length, pc, user_);
    if (status == kTooShort) {
      line.text.resize(length);
      status = get_(line.text.data(), &line.size, &length, pc, user_);
    }
    if (status != 0) throw std::invalid_argument("no instruction");
    line.text.resize(length);
    return line;
  }

  void Run(Pc pc, WaveRecord& wave, std::vector<InstructionRecord>& instructions,
           std::vector<StateRecord>& states) {
    std::map<uint64_t, int> visits;
    try {
      for (Line line; !line.text.starts_with("s_endpgm");) {
        line = Ask(pc);
        Pc next{pc.address + line.size, pc.id};
        uint32_t category = line.text.starts_with("s_") ? kScalar : kVector;
        if (line.text.starts_with("s_branch") || line.text.starts_with("s_cbranch")) {
          const int64_t words =
              static_cast<int16_t>(std::stoi(line.text.substr(line.text.rfind(' '))));
          const bool is_taken =
              line.text.starts_with("s_branch") || (words < 0 && ++visits[pc.address] % 3 != 0);
          category = is_taken ? kTaken : kNotTaken;
          if (is_taken) next.address += 4 * words;
        }
        const int32_t stall = line.text.starts_with("s_waitcnt") ? 96 : 0;
        if (stall != 0) category = kImmediate;
        instructions.push_back({category | stall << 8, stall + 4, wave.end + 2, pc});
        states.insert(states.end(), {{kIdle, 2}, {stall != 0 ? kWaiting : kExecuting, stall + 4}});
        wave.end += 2 + stall + 4;
        pc = next;
      }
    } catch (const std::invalid_argument&) {
      instructions.push_back({kVector, 4, wave.end, {}});
      uint32_t warning = kLostItsWay;
      take_(kWarning, &warning, 1, user_);
      return;
    }
    try {
      Ask(pc);
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch)
      // Nothing need follow the last instruction.
    }
  }

  TakeRecords* take_;
  GetInstruction* get_;
  void* user_;
  uint64_t header_ = 0;
  int64_t time_ = 0;
  uint64_t entry_ = 0;
  int field_ = -1;
  uint64_t fields_[16] = {};
  std::vector<Code> code_;
  std::vector<OccupancyRecord> occupancy_;
  std::vector<CounterRecord> counters_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] int rocprof_trace_decoder_parse_data(
    GetData* get_data, TakeRecords* take, GetInstruction* get_instruction, void* user) {
  const char* variable = std::getenv("STAND_IN_DECODER_FAULT");
  const std::string fault = variable != nullptr ? variable : "";
  uint8_t* bytes = nullptr;
  for (uint64_t size = 0; get_data(&bytes, &size, user) != 0;) {
    if (size < 8 || bytes[0] != 0x11 || fault == "status") return kInvalidData;
    Parser(take, get_instruction, user).Parse(bytes, size);
  }
  if (fault == "throw") throw std::out_of_range("a slot that does not exist");
  if (uint32_t warning = std::atoi(fault.c_str()); warning != 0) take(kWarning, &warning, 1, user);
  return 0;
}
