// The stateless interface of AMD's librocprof-trace-decoder.so, which all its versions have. Times
// are in cycles of the shader clock.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rocprofd::thread_trace::decoder {

enum Status : uint32_t { kSuccess, kError, kOutOfResources, kInvalidArgument, kInvalidShaderData };

// Newer versions have more.
enum RecordType : uint32_t {
  kGfxVersion = 0,  // The pointer is the number.
  kOccupancy = 1,
  kCounters = 2,
  kWave = 3,
  kInfo = 4,
  kClocks = 7,
  kClockFrequency = 8,
};

enum Info : uint32_t { kDataLost = 1, kStitchIncomplete, kWaveIncomplete };

struct Pc {
  uint64_t address;  // In the ELF file, or the GPU's if the id is 0.
  uint64_t code_object_id;
};

// A wave's start or end, on any CU.
struct Occupancy {
  Pc kernel;
  uint64_t time;
  uint8_t reserved;
  uint8_t cu;
  uint8_t simd;
  uint8_t slot;
  uint32_t is_start : 1;
};

struct Counters {
  int64_t time;
  uint16_t counts[4];
  uint8_t cu;
  uint8_t bank;
};

struct Clocks {
  int64_t shader;
  uint64_t reference;
  uint64_t reserved;
};

struct WaveState {
  int32_t type;
  int32_t duration;
};

struct Instruction {
  uint32_t category : 8;
  uint32_t stall : 24;
  int32_t duration;  // With the stall.
  int64_t time;
  Pc pc;  // All zeros where the decoder has lost the wave's place in the code.
};

// A wave of the target CU, with its instructions.
struct Wave {
  uint8_t cu;
  uint8_t simd;
  uint8_t slot;
  uint8_t others[13];
  int64_t begin;
  int64_t end;
  uint64_t state_count;
  uint64_t instruction_count;
  const WaveState* states;
  const Instruction* instructions;
};

static_assert(sizeof(Occupancy) == 32 && sizeof(Counters) == 24 && sizeof(Clocks) == 24);
static_assert(sizeof(Instruction) == 32 && sizeof(Wave) == 64 && offsetof(Wave, begin) == 16);

// Each piece that the callback gives must be a whole stream. It returns 0 when there is no more.
using DataCallback = uint64_t(uint8_t** bytes, uint64_t* size, void* user);
using RecordCallback = Status(RecordType type, void* records, uint64_t count, void* user);
// `text_size` comes with the room in `text`, and returns the length, even if that is more.
using InstructionCallback = Status(char* text, uint64_t* instruction_size, uint64_t* text_size,
                                   Pc pc, void* user);

using ParseData = Status(DataCallback*, RecordCallback*, InstructionCallback*, void* user);

}  // namespace rocprofd::thread_trace::decoder
