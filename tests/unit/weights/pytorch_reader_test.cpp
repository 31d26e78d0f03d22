#include <gmock/gmock.h>

#include <numeric>

#include "nlptrain/weights/tensor_file.h"
#include "support/scratch.h"

// The files here are put together by hand, so that they can be wrong in any way. Those of the real
// torch.save are in tests/parity/test_pytorch_files.py.

namespace nlptrain::weights {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

constexpr std::int64_t kHuge = std::int64_t{1} << 62U;

std::string little_endian(std::uint64_t number, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&number), bytes};
}

std::string pickled(std::int64_t number) {
  return "\x8a\x08" + little_endian(number, 8);
}

std::string pickled(const std::vector<std::int64_t>& numbers) {
  std::string tuple = "(";
  for (const std::int64_t number : numbers) tuple += pickled(number);
  return tuple + "t";
}

// The tensor "t", on the storage "0", which holds 0, 1, 2...
struct Sample {
  std::int64_t offset = 0;
  std::vector<std::int64_t> shape{2, 3};
  std::vector<std::int64_t> strides{3, 1};
  std::int64_t stored = 6;
  std::int64_t claimed = stored;
};

std::string pickle_of(const Sample& sample) {
  return "\x80\x02}U\x01tctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\n"
         "U\0010U\003cpu" +
         pickled(sample.claimed) + "tQ" + pickled(sample.offset) + pickled(sample.shape) +
         pickled(sample.strides) + "\x89}tRs.";
}

std::string storage_of(const Sample& sample) {
  std::vector<float> values(sample.stored);
  std::iota(values.begin(), values.end(), 0);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

std::string older_file(const Sample& sample) {
  return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}." +
         pickle_of(sample) + "]U\0010a." + little_endian(sample.claimed, 8) + storage_of(sample);
}

std::uint32_t crc32_of(const std::string& content) {
  std::uint32_t crc = ~0U;
  for (const char byte : content) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0xedb88320U);
  }
  return ~crc;
}

std::string zip_of(const std::map<std::string, std::string>& members) {
  std::string body;
  std::string directory;
  for (const auto& [name, content] : members) {
    const std::string size = little_endian(content.size(), 4);
    const std::string header =
        fmt::format("\x14{}{}{}{}{}", std::string(9, '\0'), little_endian(crc32_of(content), 4),
                    size, size, little_endian(name.size(), 4));
    directory += fmt::format("PK\x01\x02{}{}{}{}{}", little_endian(20, 2), header,
                             std::string(10, '\0'), little_endian(body.size(), 4), name);
    body += fmt::format("PK\x03\x04{}{}{}", header, name, content);
  }
  const std::string count = little_endian(members.size(), 2);
  return body + directory + "PK\x05\x06\0\0\0\0"s + count + count +
         little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

std::string zip_file(const Sample& sample) {
  return zip_of({{"m/data.pkl", pickle_of(sample)}, {"m/data/0", storage_of(sample)}});
}

std::vector<float> values_in(const std::string& content) {
  const auto file = open_tensor_file(Scratch().write("w.bin", content));
  std::vector<float> values;
  for (const auto& [name, entry] : file->tensors()) {
    values.resize(entry.bytes / sizeof(float));
    file->read(name, values.data());
  }
  return values;
}

std::string error_in_file(const std::string& content) {
  const std::string message = message_of([&] { values_in(content); });
  EXPECT_THAT(message, HasSubstr("/w.bin: "));
  return message;
}

class PytorchFormat : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string file(const Sample& sample) {
    return GetParam() == "zip" ? zip_file(sample) : older_file(sample);
  }
};
INSTANTIATE_TEST_SUITE_P(Both, PytorchFormat, ::testing::Values("zip", "older"));

TEST_P(PytorchFormat, ViewsAreReadInRowMajorOrder) {
  EXPECT_THAT(values_in(file({})), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(values_in(file({.strides = {1, 2}})), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(values_in(file({.offset = 3, .strides = {0, 1}})), ElementsAre(3, 4, 5, 3, 4, 5));
  EXPECT_THAT(values_in(file({.offset = 1, .shape = {2, 2}})), ElementsAre(1, 2, 4, 5));
  EXPECT_THAT(values_in(file({.shape = {1, 2}, .strides = {kHuge, 1}})), ElementsAre(0, 1));
  EXPECT_THAT(values_in(file({.offset = 5, .shape = {}, .strides = {}})), ElementsAre(5));
  EXPECT_THAT(values_in(file({.shape = {0, 3}, .stored = 0})), ElementsAre());
}

TEST_P(PytorchFormat, ATransposedViewMaySpanManyBlocks) {
  const auto values = values_in(file({.shape = {300, 200}, .strides = {1, 300}, .stored = 60'000}));
  ASSERT_EQ(values.size(), 60'000);
  for (int i = 0; i < 60'000; ++i) ASSERT_EQ(values[i], i / 200 + i % 200 * 300);
}

TEST_P(PytorchFormat, AViewMustLieWithinItsStorage) {
  for (const Sample& sample : std::vector<Sample>{{.offset = 1},
                                                  {.shape = {3, 3}},
                                                  {.strides = {4, 1}},
                                                  {.strides = {kHuge, kHuge}},
                                                  {.offset = kHuge - 1 + kHuge}})
    EXPECT_THAT(error_in_file(file(sample)), HasSubstr(R"("t": damaged: it reaches beyond)"));
  for (const Sample& sample : std::vector<Sample>{
           {.offset = -1}, {.shape = {-2, 3}}, {.strides = {3, -1}}, {.strides = {1}}})
    EXPECT_THAT(error_in_file(file(sample)), HasSubstr("malformed"));
}

TEST_P(PytorchFormat, SizesThatTheFileCannotBackAreRefused) {
  for (const std::int64_t claimed : {std::int64_t{7}, kHuge + 6})
    EXPECT_THAT(error_in_file(file({.claimed = claimed})),
                HasSubstr(R"(storage "0" is cut short)"));
  EXPECT_THAT(error_in_file(file({.stored = 7, .claimed = 6})), HasSubstr("damaged"));
  for (const std::int64_t extent : {std::int64_t{1000}, kHuge})
    EXPECT_THAT(error_in_file(file({.shape = {extent, extent}, .strides = {0, 0}})),
                HasSubstr("larger than the file"));
}

TEST_P(PytorchFormat, AFileCutAnywhereIsRefused) {
  const std::string whole = file({});
  for (std::size_t bytes = 0; bytes < whole.size(); ++bytes)
    EXPECT_THAT(error_in_file(whole.substr(0, bytes)), HasSubstr("cut short")) << bytes;
}

TEST(PytorchZip, AChangedByteFailsTheChecksum) {
  std::string content = zip_file({});
  ++content[content.find(storage_of({})) + 5];
  EXPECT_THAT(error_in_file(content), HasSubstr("CRC"));
}

TEST(PytorchZip, ItsMembersMustBeThoseOfALittleEndianDictOfTensors) {
  EXPECT_THAT(error_in_file(zip_of({{"m/notes.txt", "text"}})), HasSubstr("no data.pkl"));
  EXPECT_THAT(error_in_file(zip_of({{"m/data.pkl", pickle_of({})}})),
              HasSubstr(R"("0" is missing)"));
  EXPECT_THAT(error_in_file(zip_of({{"m/data.pkl", "]."}})), HasSubstr("not a dict of tensors"));
  EXPECT_THAT(error_in_file(zip_of({{"m/data.pkl", "}."}, {"m/byteorder", "big"}})),
              HasSubstr("big-endian"));
}

TEST(PytorchReader, OtherKindsOfFileAreRefused) {
  EXPECT_THAT(error_in_file("version 1 of a pointer file"), HasSubstr("Git LFS"));
  EXPECT_THAT(error_in_file("\x80\x02}."), HasSubstr("a pickle, but not one from torch.save"));
}

}  // namespace
}  // namespace nlptrain::weights
