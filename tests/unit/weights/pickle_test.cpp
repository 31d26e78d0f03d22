#include "nlptrain/weights/pickle.h"

#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "support/scratch.h"

namespace nlptrain::weights {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

// Much as Python would print it.
std::string describe(const PickleValue& value) {
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const PickleValue* item : value.items) parts.push_back(describe(*item));
  const std::string items = join(parts, " ");
  switch (value.kind) {
    using enum PickleValue::Kind;
    case kNone:
      return "None";
    case kInteger:
      return std::to_string(value.integer);
    case kRawNumber:
      return fmt::format("<{} bytes>", value.text.size());
    case kText:
      return "'" + value.text + "'";
    case kTuple:
      return "(" + items + ")";
    case kList:
      return "[" + items + "]";
    case kDict:
      return "{" + items + "}";
    case kGlobal:
    case kCall:
      return value.text + items;
    case kPersistent:
      return "@" + items;
  }
  return "";
}

std::string unpickled(const std::string& content) {
  const InputFile file(Scratch().write("p", content));
  return describe(Pickle(file, 0, content.size(), {"m.allowed"}).root());
}

std::string error_in(const std::string& content) {
  return message_of([&] { unpickled(content); });
}

TEST(Pickle, ReadsIntegersOfEveryWidth) {
  EXPECT_EQ(unpickled("(K\xffM\x00\x01J\xfe\xff\xff\xff\x88\x89t."s), "(255 256 -2 1 0)");
  EXPECT_EQ(unpickled("(\x8a\0\x8a\x01\x80\x8a\x05\0\0\0\0\x01\x8a\x08\0\0\0\0\0\0\0\x80t."s),
            "(0 -128 4294967296 -9223372036854775808)");
  EXPECT_EQ(unpickled("(\x8a\x09ninebytesG12345678t."), "(<9 bytes> <8 bytes>)");
}

TEST(Pickle, ReadsStringsAndContainers) {
  EXPECT_EQ(unpickled("\x80\x02}(X\x01\0\0\0k]NaU\x01l](K\x01K\x02"s + "eu\x8c\x01m)s."),
            "{'k' [None] 'l' [1 2] 'm' ()}");
  EXPECT_EQ(unpickled("K\x01\x85K\x02\x86K\x03K\x04\x87."), "(((1) 2) 3 4)");
}

TEST(Pickle, AValueFromTheMemoIsTheSameValue) {
  EXPECT_EQ(unpickled("(]q\x07h\x07K\x01"s + "at."), "([1] [1])");
  EXPECT_EQ(unpickled("(K\x05\x94K\x06r\xff\xff\xff\xffh\0j\xff\xff\xff\xfft."s), "(5 6 5 6)");
}

TEST(Pickle, AnOrderedDictBecomesADictWithoutItsAttributes) {
  EXPECT_EQ(unpickled("ccollections\nOrderedDict\n)RU\x01kK\x01s}U\x09_metadataNsb."), "{'k' 1}");
  EXPECT_EQ(unpickled("ccollections\nOrderedDict\n]](U\x01kK\x01"s + "ea\x85R."), "{'k' 1}");
}

TEST(Pickle, CallsAndPersistentIdsAreOnlyDescribed) {
  EXPECT_EQ(unpickled("cm\nallowed\nK\x01Q\x85R."), "m.allowed(@1)");
  EXPECT_EQ(unpickled("\x8c\x01m\x8c\007allowed\x93)R."), "m.allowed()");
}

TEST(Pickle, AnyOtherGlobalIsRefusedByName) {
  for (const char* content : {"cm\nother\n)R.", "\x8c\x01m\x8c\x05other\x93.", "]cm\nother\na."})
    EXPECT_THAT(error_in(content), HasSubstr(R"(/p: refused, because its pickle names "m.other")"));
}

TEST(Pickle, StaysWithinItsRangeAndSaysWhereItEnds) {
  const InputFile file(Scratch().write("p", "K\x01.K\x02.rest"));
  const Pickle second(file, 3, 10, {});
  EXPECT_EQ(second.root().integer, 2);
  EXPECT_EQ(second.end(), 6);
  EXPECT_THAT(message_of([&] { const Pickle cut(file, 3, 5, {}); }), HasSubstr("cut short"));
}

TEST(Pickle, DamageIsRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "cut short"},
      {"U\x09short.", "cut short"},
      {"cm\nallowed", "cut short"},
      {"X\xff\xff\xff\xff.", "a string is too long"},
      {"\x80\x06N.", "protocol is unknown"},
      {"(im\nother\n.", "0x69 is not supported"},
      {".", "does not end with one value"},
      {"NN.", "does not end with one value"},
      {"N(\x85.", "a value is missing"},
      {"Nt.", "a mark is missing"},
      {"h\x01.", "never stored"},
      {")Na.", "the wrong kind of value"},
      {"}(Nu.", "a key has no value"},
      {"NN\x93.", "a name is not text"},
      {"U\x09m.allowed)R.", "a call is malformed"},
      {"ccollections\nOrderedDict\n]Na\x85R.", "an OrderedDict is malformed"},
      {"cm\nallowed\n)R}b.", "sets the state of an object"},
      {std::string(3'000'000, '('), "it is too long"}};
  for (const auto& [content, fault] : cases)
    EXPECT_THAT(error_in(content), AllOf(HasSubstr("/p: "), HasSubstr(fault)));
}

TEST(Pickle, CyclesAndDeepNestingNeedNoRecursion) {
  const std::string content = "]q\0h\0a"s + std::string(500'000, '\x85') + ".";
  const InputFile file(Scratch().write("p", content));
  const Pickle pickle(file, 0, content.size(), {});
  EXPECT_EQ(pickle.values().size(), 500'001);
  EXPECT_EQ(pickle.values().front().items.at(0), &pickle.values().front());
}

}  // namespace
}  // namespace nlptrain::weights
