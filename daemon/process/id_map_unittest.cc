#include "daemon/process/id_map.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace rocprofd::daemon {
namespace {

// Each value is its id. A stride of 1 fills runs, and the large one gives every id its own.
TEST(IdMapTest, AgreesWithASet) {
  for (const uint64_t stride : {uint64_t{1}, ~uint64_t{0} / 199}) {
    std::mt19937_64 random(stride);
    IdMap<uint64_t> map;
    std::set<uint64_t> expected;
    for (int step = 0; step < 20'000; ++step) {
      const uint64_t id = random() % 200 * stride;
      if (expected.insert(id).second) {
        ASSERT_EQ(map.Find(id), nullptr);
        *map.Insert(id) = id;
      } else {
        ASSERT_EQ(map.Insert(id), nullptr);
        ASSERT_EQ(*map.Find(id), id);
        map.Erase(id);
        expected.erase(id);
      }
    }
    const std::vector<uint64_t*> values = map.Values();
    EXPECT_EQ(values.size(), expected.size());
    for (const uint64_t* value : values) EXPECT_EQ(expected.erase(*value), 1);
  }
}

}  // namespace
}  // namespace rocprofd::daemon
