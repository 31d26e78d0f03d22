#include <gmock/gmock.h>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/io/archive.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/remote/sources.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::remote {
namespace {

using ::testing::HasSubstr;
using testing::message_of;
using ::testing::SizeIs;
using testing::world;

// Only the root's files are read.
class LocalSources : public ::testing::Test {
 protected:
  LocalSources() {
    const fs::path one = scratch_.write("one", "1");
    io::write_zip(scratch_ / "a [1].zip",
                  {{"top/x/1.txt", one}, {"top/x/2.txt", scratch_.write("two", "2")}});
    io::write_zip(scratch_ / "lone.zip", {{"top/1.txt", one}});
    scratch_.write("sets.json", to_line({{"mine", root_ / "a [1].zip"},
                                         {"parts", {{"train", root_ / "lone.zip"}}}}));
  }

  [[nodiscard]] std::string locate(const std::string& address) const {
    return Sources({.cache = root_ / "cache [a]", .datasets = root_ / "sets.json"})
        .data(world(),
              address.find("://") == std::string::npos ? (root_ / address).string() : address);
  }

  [[nodiscard]] const fs::path& root() const { return root_; }

 private:
  testing::Scratch scratch_;
  fs::path root_ = comm::from_root(world(), [&] { return scratch_.path().string(); });
};

TEST_F(LocalSources, APathMayLeadIntoAnArchive) {
  EXPECT_EQ(locate("one"), root() / "one");
  EXPECT_FALSE(fs::exists(root() / "cache [a]"));
  comm::sum(world(), 0);
  for (const char* address :
       {"a [1].zip/x/2.txt", "a [1].zip/top/x/2.txt", "dataset://mine/x/2.txt"})
    EXPECT_EQ(read_file(locate(address)), "2") << address;
  for (const char* address : {"lone.zip", "dataset://parts/train"})
    EXPECT_EQ(read_file(locate(address)), "1") << address;
  EXPECT_THAT(io::expand_path(locate("a [1].zip/x/*.txt"), {}), SizeIs(2));
  comm::sum(world(), 0);
}

TEST_F(LocalSources, ADamagedCacheIsMended) {
  const std::string file = locate("lone.zip");
  comm::on_root(world(), [&] { write_file(file, "7"); });
  EXPECT_EQ(read_file(locate("lone.zip")), "1");
  comm::sum(world(), 0);
}

TEST_F(LocalSources, MistakesAreNamedOnEveryRank) {
  for (const auto& [address, message] : std::vector<std::pair<std::string, std::string>>{
           {"a [1].zip/y/1.txt", "the archive has no y"},
           {"a [1].zip/../../one", "points outside"},
           {"one#sha256=12", "64 hexadecimal digits"},
           {"one#md5=" + std::string(32, '0'), "expected #sha256="},
           {"dataset://other", "it has: mine, parts"},
           {"dataset://parts", "one of: train"},
           {"ftp://127.0.0.1/a", "expected a path, or https://"},
           {"s3://", "incomplete"}}) {
    EXPECT_THAT(message_of([&, text = address] { std::ignore = locate(text); }),
                HasSubstr(message));
  }
}

}  // namespace
}  // namespace nlptrain::remote
