// What needs no daemon. tests/clients/test_c_api.py has the rest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "rocprofd/abi/functions.h"
#include "rocprofd/rocprofd.h"

namespace rocprofd::c_api {
namespace {

using testing::HasSubstr;

TEST(CApiTest, EveryFunctionIsFoundByIdAndByName) {
  for (const abi::Function& function : abi::kFunctions) {
    EXPECT_EQ(rocprofd_function_name(function.id), function.name);
    EXPECT_EQ(rocprofd_function_id(std::string(function.name).c_str()), function.id);
  }
}

TEST(CApiTest, UnknownFunctionsHaveNoNameOrId) {
  EXPECT_EQ(rocprofd_function_name(0), nullptr);
  EXPECT_EQ(rocprofd_function_name(0x10000 + abi::id::hsa_init), nullptr);
  EXPECT_EQ(rocprofd_function_id("hsa_"), 0U);
  EXPECT_EQ(rocprofd_function_id(nullptr), 0U);
}

TEST(CApiTest, NullIsRefusedByName) {
  rocprofd_session_t* session = nullptr;
  for (const rocprofd_status_t status :
       {rocprofd_connect(nullptr, nullptr), rocprofd_session_create(nullptr, nullptr, &session),
        rocprofd_session_start(nullptr), rocprofd_session_stop(nullptr),
        rocprofd_session_wait(nullptr), rocprofd_session_get_completeness(nullptr, nullptr),
        rocprofd_buffer_create(nullptr, nullptr, nullptr),
        rocprofd_record_for_each_argument(nullptr, nullptr, nullptr),
        rocprofd_capture_read(nullptr, 0, nullptr, nullptr, nullptr),
        rocprofd_buffer_flush(nullptr)}) {
    EXPECT_EQ(status, ROCPROFD_ERROR_INVALID_ARGUMENT);
  }
  EXPECT_STREQ(rocprofd_last_error(), "rocprofd_buffer_flush: `buffer` is null");
}

TEST(CApiTest, NullCanBeDestroyed) {
  rocprofd_disconnect(nullptr);
  EXPECT_EQ(rocprofd_session_destroy(nullptr), ROCPROFD_OK);
  EXPECT_EQ(rocprofd_buffer_destroy(nullptr), ROCPROFD_OK);
}

TEST(CApiTest, EachThreadHasItsOwnError) {
  rocprofd_session_start(nullptr);
  std::thread([] {
    EXPECT_STREQ(rocprofd_last_error(), "");
    rocprofd_buffer_flush(nullptr);
  }).join();
  EXPECT_THAT(rocprofd_last_error(), HasSubstr("rocprofd_session_start"));
}

TEST(CApiTest, AnExceptionFromACallbackBecomesAStatus) {
  const struct {
    rocprofd_record_t record;
    uint64_t words[2];
  } call{{.size = sizeof(rocprofd_record_t),
          .kind = ROCPROFD_KIND_HSA_CALL,
          .data_size = sizeof call.words,
          .operation = abi::id::hsa_signal_destroy}};
  auto fail = [](const rocprofd_argument_t* argument, void*) {
    throw std::runtime_error(argument->type);
  };
  EXPECT_EQ(rocprofd_record_for_each_argument(&call.record, fail, nullptr),
            ROCPROFD_ERROR_INTERNAL);
  EXPECT_THAT(rocprofd_last_error(), HasSubstr("hsa_signal_t"));
}

}  // namespace
}  // namespace rocprofd::c_api
