#include <gmock/gmock.h>

#include "nlptrain/io/archive.h"
#include "nlptrain/io/checksum.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/weights/model_zip.h"
#include "support/scratch.h"

namespace nlptrain::io {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;
using ::testing::StartsWith;

// printf 'ab\n' | gzip -n
constexpr std::string_view kGzip(
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\x4c\xe2\x02\x00\x3e\x98\x4a\x01\x03\x00\x00\x00",
    23);

fs::path unpacked(const Scratch& folder, const fs::path& archive) {
  fs::remove_all(folder / "out");
  fs::create_directories(folder / "out/inner");
  unpack_archive(archive, folder / "out/inner", "given.zip");
  return folder / "out/inner";
}

TEST(Gzip, MembersAreReadInTurnWhateverTheName) {
  const Scratch folder;
  EXPECT_EQ(records::read_text(folder.write("a.txt", std::string(kGzip).append(kGzip))),
            "ab\nab\n");
}

TEST(Gzip, ACutOrAWrongChecksumIsRefused) {
  const Scratch folder;
  std::string changed(kGzip);
  changed[changed.size() - 6] ^= 1;
  EXPECT_THAT(message_of([&] { records::read_text(folder.write("a.gz", changed)); }),
              HasSubstr("a.gz"));
  for (std::size_t size = 3; size < kGzip.size(); ++size) {
    EXPECT_THAT(
        message_of([&] { records::read_text(folder.write("a.gz", kGzip.substr(0, size))); }),
        HasSubstr("a.gz"));
  }
}

// printf 'ab\n', through zstd, xz and bzip2.
std::vector<std::string> other_compressions() {
  using namespace std::string_view_literals;
  return {
      std::string("\x28\xb5\x2f\xfd\x04\x58\x19\x00\x00\x61\x62\x0a\x3a\x09\x86\x75"sv),
      std::string(
          "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x02\x61\x62\x0a\x00\x00\x1d\xde\x3b\xaf\x47\xab\xd6\xf7\x00\x01\x1b\x03\x0b\x2f\xb9\x10\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"sv),
      std::string(
          "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xea\xe0\x8d\xeb\x00\x00\x00\xc1\x00\x00\x10\x30\x00\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x0e\xae\x08\xde\xb0"sv)};
}

TEST(Decompressor, ReadsOtherFormatsAndNeverGivesLessOrOtherText) {
  const Scratch folder;
  const auto text_of = [&](const std::string& bytes) {
    return records::read_text(folder.write("a", bytes));
  };
  // Without these first bytes a file is not known to be compressed.
  constexpr std::size_t kSignature = 14;
  for (const std::string& one : other_compressions()) {
    const std::string two = one + one;
    EXPECT_EQ(text_of(two), "ab\nab\n");
    for (std::size_t at = kSignature; at < two.size(); ++at) {
      if (at != one.size()) {
        EXPECT_THROW(text_of(two.substr(0, at)), InputError) << one.size() << " " << at;
      }
      std::string changed = two;
      changed[at] ^= 4;
      std::string text = "ab\nab\n";
      try {
        text = text_of(changed);
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it may also be harmless.
      }
      EXPECT_EQ(text, "ab\nab\n") << one.size() << " " << at;
    }
  }
}

TEST(Archive, WhatIsWrittenIsReadBackAndHasNoTimeInIt) {
  const Scratch folder;
  const fs::path file = folder.write("file", std::string(300'000, 'x'));
  const std::map<std::string, fs::path> members{{"d/é.txt", file}, {"w.bin", file}};
  write_zip(folder / "a.zip", members);
  const fs::path tree = unpacked(folder, folder / "a.zip");
  EXPECT_THAT(files_below(tree), ElementsAre("d/é.txt", "w.bin"));
  EXPECT_EQ(read_file(tree / "d/é.txt"), read_file(file));

  fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(99));
  write_zip(folder / "b.zip", members);
  EXPECT_EQ(read_file(folder / "a.zip"), read_file(folder / "b.zip"));
}

TEST(Archive, AMemberThatLeadsOutsideIsRefusedByName) {
  const Scratch folder;
  const fs::path file = folder.write("file", "stray");
  for (const std::string& name :
       {std::string("../stray"), std::string("a/../../stray"), (folder / "out/stray").string()}) {
    write_zip(folder / "a.zip", {{name, file}});
    EXPECT_THAT(message_of([&] { unpacked(folder, folder / "a.zip"); }),
                AllOf(StartsWith("given.zip: "), HasSubstr(name), HasSubstr("outside")));
    EXPECT_FALSE(fs::exists(folder / "out/stray"));
  }
}

TEST(Archive, NoChangedByteGivesOtherContent) {
  const Scratch folder;
  write_zip(folder / "a.zip", {{"w.bin", folder.write("file", "some weights")}});
  const std::string whole = read_file(folder / "a.zip");
  std::size_t refused = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 4;
    try {
      const fs::path tree = unpacked(folder, folder.write("b.zip", changed));
      for (const std::string& name : files_below(tree))
        EXPECT_EQ(read_file(tree / name), "some weights") << "byte " << i;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GE(refused, std::string("some weights").size());
}

TEST(Checksum, EqualsThePublishedOnes) {
  if (!can_check_sums()) GTEST_SKIP() << "this build has no OpenSSL";
  const Scratch folder;
  const fs::path file = folder.write("file", "abc");
  EXPECT_EQ(sha256_of(file), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  const Checksum sha1{Checksum::Kind::kSha1, "a9993e364706816aba3e25717850c26c9cd0d89d"};
  EXPECT_EQ(sha1.mismatch(file), "");
  EXPECT_THAT(sha1.mismatch(folder.write("file", "abd")), HasSubstr(sha1.hex));

  folder.write("SHA256SUMS", sha256_of(file) + " *file\n");
  weights::verify_listed_checksums(folder.path(), "m.zip");
  folder.write("file", "abc");
  EXPECT_THAT(message_of([&] { weights::verify_listed_checksums(folder.path(), "m.zip"); }),
              StartsWith("m.zip: file is damaged"));
}

}  // namespace
}  // namespace nlptrain::io
