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
