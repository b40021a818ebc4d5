#include "capture/arguments.h"

#include <gmock/gmock.h>

#include <cstring>

#include "capture/record_list.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::capture {
namespace {

using testing::ElementsAre;

std::vector<std::string> Describe(uint16_t id, const std::vector<uint64_t>& words) {
  RecordList list;
  rocprofd_record_t& call =
      list.AppendBlank(abi::FindFunction(id)->kind(), sizeof call, words.size() * sizeof words[0]);
  call.operation = id;
  std::memcpy(&call + 1, words.data(), call.data_size);
  std::vector<std::string> lines;
  for (const Argument& argument : ArgumentsOf(call)) {
    lines.push_back(std::string(argument.type) + " " + std::string(argument.name) + "=" +
                    argument.value);
  }
  return lines;
}

TEST(ArgumentsTest, ShowsValuesByTypeAndTheResult) {
  EXPECT_THAT(Describe(abi::id::hsa_signal_exchange_relaxed, {0x7f00, uint64_t(-2), 5}),
              ElementsAre("hsa_signal_t signal=0x7f00", "hsa_signal_value_t value=-2",
                          "hsa_signal_value_t result=5"));
}

TEST(ArgumentsTest, IgnoresTheUnusedPartOfARegister) {
  EXPECT_THAT(Describe(abi::id::hsa_amd_profiling_async_copy_enable, {0xdead00, 0}),
              ElementsAre("bool enable=false"));
  EXPECT_THAT(Describe(abi::id::hipSetDevice, {0xdead'ffffffff, 0}),
              ElementsAre("int deviceId=-1"));
}

TEST(ArgumentsTest, ReadsADim3FromTwoWords) {
  EXPECT_THAT(Describe(abi::id::hipLaunchKernel, {1, 0x2'00000004, 3, 0x1'00000040, 1, 0, 0, 0, 0}),
              testing::IsSupersetOf({"dim3 numBlocks=(4, 2, 3)", "dim3 dimBlocks=(64, 1, 1)"}));
}

TEST(ArgumentsTest, ReadsLargeStructsFromTheStackAndTheRestFromRegisters) {
  EXPECT_THAT(Describe(abi::id::hipMemset3DAsync, {9, 0xa0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 0}),
              ElementsAre("hipPitchedPtr pitchedDevPtr=(1, 2, 3, 4)", "int value=9",
                          "hipExtent extent=(5, 6, 7)", "hipStream_t stream=0xa0"));
}

TEST(ArgumentsTest, DataOfTheWrongSizeGivesNothing) {
  EXPECT_THAT(Describe(abi::id::hipLaunchKernel, {1, 2}), testing::IsEmpty());
}

TEST(FunctionsTest, NamesAndIdsMapBothWays) {
  for (const abi::Function& function : abi::kFunctions) {
    EXPECT_EQ(abi::FindFunction(function.id), &function);
    EXPECT_EQ(abi::FindFunction(function.name), &function);
  }
  EXPECT_EQ(abi::FindFunction("hsa_nonsense"), nullptr);
  EXPECT_EQ(abi::FindFunction(uint16_t{0}), nullptr);
  EXPECT_EQ(abi::FindFunction(uint16_t{60000}), nullptr);
}

}  // namespace
}  // namespace rocprofd::capture
