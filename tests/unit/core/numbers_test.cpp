#include "nlptrain/core/numbers.h"

#include <gtest/gtest.h>

namespace nlptrain {
namespace {

TEST(Numbers, TakeEitherDecimalMark) {
  for (const char* text : {"0.25", " 0,25 ", "+,25", "2,5e-1"})
    EXPECT_EQ(parse_number(text), 0.25) << text;
  for (const char* text : {"", "1,2,3", "1.2,3", "nan", "1e999", "1 2"})
    EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Numbers, ThousandsComeInThrees) {
  for (const char* text : {"1,250", "-999,000", "1,250,000.5"})
    EXPECT_TRUE(may_group_thousands(text, ',')) << text;
  for (const char* text : {"0,250", "1,25", "1250,000", ",250", "1250", "a,bcd", "1.250"})
    EXPECT_FALSE(may_group_thousands(text, ',')) << text;
  EXPECT_TRUE(may_group_thousands("1.250,5", '.'));
}

}  // namespace
}  // namespace nlptrain
