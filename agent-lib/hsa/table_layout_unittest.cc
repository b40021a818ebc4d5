// Holds our list of functions against a runtime's own headers. It is built once for each runtime.

#include "agent-lib/hsa/table_layout.h"

#include <gmock/gmock.h>

#include <type_traits>
#include <vector>

#define AMD_INTERNAL_BUILD  // Or the header includes its neighbours by a path that only AMD has.
#include <hsa/hsa_api_trace.h>

#include "capture/arguments.h"

namespace rocprofd::agent {
namespace {

using testing::HasSubstr;

class TableLayoutTest : public testing::Test {
 protected:
  TableLayoutTest() {
    core_.version = {HSA_CORE_API_TABLE_MAJOR_VERSION, sizeof core_};
    amd_.version = {HSA_AMD_EXT_API_TABLE_MAJOR_VERSION, sizeof amd_};
    image_.version = {HSA_IMAGE_API_TABLE_MAJOR_VERSION, sizeof image_};
    root_ = {{HSA_API_TABLE_MAJOR_VERSION, sizeof root_}, &core_, &amd_, nullptr, &image_};
  }

  template <typename Result, typename... Parameters>
  void ExpectListed(uint16_t id, Result (*&entry)(Parameters...)) {
    const abi::Function& function = *abi::FindFunction(id);
    SCOPED_TRACE(function.name);
    EXPECT_EQ(static_cast<void*>(layout_.SlotOf(function)), static_cast<void*>(&entry));
    std::vector<size_t> sizes;
    function.ForEachParameter(
        [&](const abi::Parameter& p) { sizes.push_back(capture::SizeOfType(p.type)); });
    EXPECT_EQ(sizes,
              std::vector<size_t>{sizeof(Parameters)...});  // NOLINT(bugprone-sizeof-expression)
    EXPECT_FALSE((std::is_floating_point_v<Result> || ... || std::is_floating_point_v<Parameters>));
    EXPECT_EQ(function.returns_status(), (std::is_same_v<Result, hsa_status_t>));
    ++found_;
  }

  // For a function that these headers lack, `member` cannot be called.
  template <typename Table, typename Member>
  void Check(uint16_t id, Table& table, Member member) {
    if constexpr (std::is_invocable_v<Member, Table&>) {
      ExpectListed(id, member(table));
    } else {
      EXPECT_EQ(layout_.SlotOf(*abi::FindFunction(id)), nullptr) << abi::FindFunction(id)->name;
    }
  }

  size_t AmdSlotOf(uint16_t id, uint32_t bytes) {
    amd_.version = {1, bytes};
    EXPECT_EQ(layout_.WhyUnknown(), "");
    return layout_.SlotOf(*abi::FindFunction(id)) - reinterpret_cast<TableHeader*>(&amd_)->slots();
  }

  CoreApiTable core_{};
  AmdExtTable amd_{};
  ImageExtTable image_{};
  HsaApiTable root_{};
  const TableLayout layout_{reinterpret_cast<TableHeader*>(&root_)};
  size_t found_ = 0;
};

TEST_F(TableLayoutTest, EveryEntryOfEveryTableIsListedWithItsSlotAndSignature) {
  ASSERT_EQ(layout_.WhyUnknown(), "");
#define CHECK_IN(table, id, name) \
  Check(id, table, [](auto& t) -> decltype((t.name##_fn)) { return t.name##_fn; });
#define CHECK_CORE(id, name, result, parameters) CHECK_IN(core_, id, name)
#define CHECK_AMD(id, name, result, parameters) CHECK_IN(amd_, id, name)
#define CHECK_IMAGE(id, name, result, parameters) CHECK_IN(image_, id, name)
  ROCPROFD_HSA_CORE_FUNCTIONS(CHECK_CORE)
  ROCPROFD_HSA_AMD_FUNCTIONS(CHECK_AMD)
  ROCPROFD_HSA_IMAGE_FUNCTIONS(CHECK_IMAGE)
  EXPECT_EQ(found_ * sizeof(void*),
            sizeof core_ + sizeof amd_ + sizeof image_ - 3 * sizeof(TableHeader));
}

TEST_F(TableLayoutTest, FollowsTheEntriesThatRocm55And56Inserted) {
  EXPECT_EQ(AmdSlotOf(abi::id::hsa_amd_queue_intercept_create, 424), 35);
  EXPECT_EQ(AmdSlotOf(abi::id::hsa_amd_queue_cu_get_mask, 424), 50);
  EXPECT_EQ(AmdSlotOf(abi::id::hsa_amd_queue_intercept_create, 456), 37);
  EXPECT_EQ(AmdSlotOf(abi::id::hsa_amd_queue_cu_get_mask, 456), 52);
}

TEST_F(TableLayoutTest, ALaterStepOrALongerTableIsNewerThanKnown) {
  amd_.version = {2, 16 + 91 * 8, 0x12};
  EXPECT_FALSE(layout_.IsNewerThanKnown());
  amd_.version = {2, 16 + 91 * 8, 0x13};
  EXPECT_TRUE(layout_.IsNewerThanKnown());
  amd_.version = {2, 16 + 92 * 8, 0x12};
  EXPECT_TRUE(layout_.IsNewerThanKnown());
}

TEST_F(TableLayoutTest, NamesTheTableThatItDoesNotKnow) {
  amd_.version = {1, 408};
  EXPECT_THAT(layout_.WhyUnknown(), HasSubstr("AMD extension table (version 1, 408 bytes)"));
  core_.version.major_id = 3;
  EXPECT_THAT(layout_.WhyUnknown(), HasSubstr("core table (version 3"));
  root_.version.major_id = 4;
  EXPECT_THAT(layout_.WhyUnknown(), HasSubstr("root table (version 4"));
}

}  // namespace
}  // namespace rocprofd::agent
