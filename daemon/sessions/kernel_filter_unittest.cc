#include "daemon/sessions/kernel_filter.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

void AddSymbol(KernelFilter& filter, uint32_t kernel_id) {
  struct {
    rocprofd_kernel_symbol_t symbol;
    char name[4 * kKB];
  } named{{.record = {.size = sizeof named.symbol, .data_size = sizeof named.name},
           .kernel_id = kernel_id}};
  filter.AddSymbol(named.symbol.record);
}

TEST(KernelFilter, CountsItsNamesAndKeepsOnlyTheIterationsOnceTheAgentHasGone) {
  v1::Trace second_only;
  v1::IterationRange& range = *second_only.add_kernel_iterations();
  range.set_first(2);
  range.set_last(2);
  KernelFilter filter(second_only);
  for (uint32_t id = 1; id <= 256; ++id) AddSymbol(filter, id);
  EXPECT_GE(filter.bytes(), kMB);
  EXPECT_FALSE(filter.Keeps(7));

  filter.ForgetKernelsThatNeverRan();
  EXPECT_LT(filter.bytes(), kKB);
  AddSymbol(filter, 7);
  EXPECT_TRUE(filter.Keeps(7));
}

}  // namespace
}  // namespace rocprofd::daemon
