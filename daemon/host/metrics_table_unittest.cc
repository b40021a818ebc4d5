#include "daemon/host/metrics_table.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>

namespace rocprofd::daemon {
namespace {

template <typename Number>
void Put(std::string& table, size_t offset, Number number) {
  if (table.size() < offset + sizeof number) table.resize(offset + sizeof number);
  std::memcpy(table.data() + offset, &number, sizeof number);
}

std::string EmptyTable(uint16_t size, uint8_t revision) {
  std::string table(size, '\xff');
  Put(table, 0, size);
  Put(table, 2, uint8_t{1});
  Put(table, 3, revision);
  return table;
}

TEST(MetricsTable, ReadsEachFixedRevision) {
  struct Offsets {
    uint8_t revision;
    size_t energy, read, written;
  };
  for (const Offsets& at : {Offsets{4, 24, 104, 168}, Offsets{5, 88, 176, 240},
                            Offsets{6, 16, 128, 192}, Offsets{7, 24, 136, 200}}) {
    std::string bytes = EmptyTable(360, at.revision);
    Put(bytes, at.energy, uint64_t{3} << 16);
    Put(bytes, at.energy + 16, uint32_t{9});
    Put(bytes, at.energy + 24, uint32_t{4});
    Put(bytes, at.read + 8, uint64_t{5});
    Put(bytes, at.written + 8, uint64_t{6});
    const MetricsTable table = MetricsTable::Parse(bytes);
    EXPECT_EQ(table.energy_joules, 3.0);
    EXPECT_EQ(table.is_throttled.has_value(), at.revision < 6);
    EXPECT_EQ(table.looks.value_or(0), at.revision < 6 ? 0U : 9U);
    EXPECT_EQ(table.violations[1].value_or(0), at.revision < 6 ? 0U : 4U);
    EXPECT_FALSE(table.violations[0]);
    ASSERT_EQ(table.xgmi_links.size(), 1U);
    EXPECT_EQ(table.xgmi_links[0].index, 1U);
    EXPECT_EQ(table.xgmi_links[0].read_bytes, 5U * 1024);
    EXPECT_EQ(table.xgmi_links[0].written_bytes, 6U * 1024);
  }
}

TEST(MetricsTable, ReadsAListOfFields) {
  std::string bytes = EmptyTable(8, 9);
  auto add = [&](uint64_t id, uint64_t type, auto value) {
    Put(bytes, bytes.size(), uint64_t{type << 20 | id << 10 | 1});
    Put(bytes, bytes.size(), value);
  };
  add(0, 2, uint16_t{45});
  add(7, 6, uint64_t{1} << 16);
  add(11, 4, uint32_t{12});
  Put(bytes, 0, static_cast<uint16_t>(bytes.size()));
  Put(bytes, 4, uint32_t{3});
  EXPECT_EQ(MetricsTable::Parse(bytes).energy_joules, 1.0);
  EXPECT_EQ(MetricsTable::Parse(bytes).violations[1], 12U);
  Put(bytes, 4, uint32_t{4});
  EXPECT_FALSE(MetricsTable::Parse(bytes).energy_joules);
}

TEST(MetricsTable, GuessesNothing) {
  std::string unknown = EmptyTable(360, 10), cut = EmptyTable(360, 7);
  for (std::string* bytes : {&unknown, &cut}) Put(*bytes, 24, uint64_t{1});
  cut.pop_back();
  for (const std::string& bytes : {unknown, cut, std::string()})
    EXPECT_FALSE(MetricsTable::Parse(bytes).energy_joules);
}

}  // namespace
}  // namespace rocprofd::daemon
