#include <gmock/gmock.h>

#include <numeric>

#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/file_lock.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/weights/safetensors.h"
#include "support/scratch.h"

namespace nlptrain::io {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

auto bytes_of(auto& values) {
  return std::as_writable_bytes(std::span(values));
}

std::ptrdiff_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(Staged, NothingChangesUntilItIsPublished) {
  const Scratch scratch;
  const fs::path file = scratch.write("file", "old");
  write_file(Staged(file).path(), "abandoned");
  EXPECT_EQ(read_file(file), "old");
  EXPECT_EQ(entries_in(scratch.path()), 1);
  write_file_atomically(file, "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(entries_in(scratch.path()), 1);
}

TEST(Staged, AFolderIsPublishedAfreshOrOverAnOlderOne) {
  const Scratch scratch;
  for (const char* content : {"first", "second"}) {
    Staged staged(scratch / "model");
    make_folder(staged.path());
    write_file(staged.path() / "weights", content);
    staged.publish();
    EXPECT_EQ(read_file(scratch / "model/weights"), content);
  }
  EXPECT_EQ(entries_in(scratch.path()), 1);
}

TEST(Staged, OnlyLeftoversAreRemoved) {
  const Scratch scratch;
  const Staged killed(scratch / "file");
  write_file(killed.path(), "");
  scratch.write("notes.partial", "");
  scratch.write(".hidden", "");
  remove_staged_leftovers(scratch.path());
  EXPECT_FALSE(fs::exists(killed.path()));
  EXPECT_EQ(entries_in(scratch.path()), 2);
}

TEST(FileLock, AFolderHasOneHolderAtATime) {
  const Scratch scratch;
  auto held = FileLock::try_folder(scratch.path());
  EXPECT_TRUE(held);
  EXPECT_FALSE(FileLock::try_folder(scratch.path()));
  held.reset();
  EXPECT_TRUE(FileLock::try_folder(scratch.path()));
}

// A lock on the folder itself would not reach the other nodes of NFS or Lustre.
TEST(FileLock, AFoldersLockIsOnAFileThatGoesWithItsHolder) {
  const Scratch scratch;
  scratch.write(".lock", "");  // A killed job's.
  {
    const FileLock other = FileLock::wait_for_file(scratch / ".lock");
    EXPECT_FALSE(FileLock::try_folder(scratch.path()));
    EXPECT_TRUE(fs::exists(scratch / ".lock"));
  }
  EXPECT_TRUE(FileLock::try_folder(scratch.path()));
  EXPECT_EQ(entries_in(scratch.path()), 0);
}

TEST(Safetensors, ReadsWhatItWrote) {
  const Scratch scratch;
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  weights::write_safetensors(scratch / "w",
                             {{"z", {2, 3}, values}, {"empty", {0}, {}}, {"a", {6}, values}},
                             {{"format", "pt"}});
  const weights::SafetensorsReader reader(scratch / "w");
  EXPECT_EQ(reader.metadata(), (weights::Metadata{{"format", "pt"}}));
  EXPECT_THAT(reader.tensors().at("z").shape, ElementsAre(2, 3));
  EXPECT_EQ(read_file(scratch / "w").front() % 8, 0) << "the header's length aligns the data";
  std::vector<float> read(6);
  reader.read("a", read.data());
  EXPECT_EQ(read, values);
}

TEST(Safetensors, DamageIsRefusedByName) {
  const auto error_in = [](const std::string& content) {
    return message_of(
        [&] { const weights::SafetensorsReader reader(Scratch().write("w", content)); });
  };
  const auto file = [](const std::string& header, std::size_t data_bytes) {
    return static_cast<char>(header.size()) + std::string(7, '\0') + header +
           std::string(data_bytes, '\0');
  };
  const auto entry = [](const char* shape, const char* offsets) {
    return fmt::format(R"({{"dtype":"F32","shape":{},"data_offsets":{}}})", shape, offsets);
  };
  const std::string two = entry("[2]", "[0,8]");
  EXPECT_THAT(error_in(""), HasSubstr("/w: the file is cut short"));
  EXPECT_THAT(error_in("version 1 of a pointer file"), HasSubstr("/w: not a safetensors file"));
  EXPECT_THAT(error_in(file("{\"t\":", 0)), HasSubstr("not valid JSON"));
  EXPECT_THAT(error_in(file("{\"t\":" + two + "}", 7)), HasSubstr("/w: damaged"));
  EXPECT_THAT(error_in(file("{\"t\":" + two + ",\"u\":" + two + "}", 8)), HasSubstr("overlap"));
  EXPECT_THAT(error_in(file(R"({"t":{"dtype":"F32"}})", 0)), HasSubstr("for t is malformed"));
  for (const char* shape : {"[3]", "[-2]", "[4611686018427387906]"}) {
    EXPECT_THAT(error_in(file("{\"t\":" + entry(shape, "[0,8]") + "}", 8)),
                HasSubstr("tensor t does not match its shape"));
  }
}

void write_sample(const fs::path& path) {
  std::vector<float> weights{1, 2, 3, 4, 5, 6};
  std::vector<std::int32_t> ids(10'000);
  Hdf5File file(path, Hdf5File::Mode::kCreate);
  file.append("model/layer/weights", Element::kFloat32, bytes_of(weights));
  for (const int first : {0, 10'000}) {
    std::iota(ids.begin(), ids.end(), first);
    file.append("ids", Element::kInt32, bytes_of(ids));
  }
  file.append("model/name", Element::kByte, std::as_bytes(std::span(std::string_view("café"))));
  file.append("nothing", Element::kByte, {});
  file.close();
}

TEST(Hdf5File, ReadsWhatItWrote) {
  const Scratch scratch;
  write_sample(scratch / "a.h5");
  const Hdf5File file(scratch / "a.h5", Hdf5File::Mode::kRead);
  std::vector<float> weights(6);
  file.read("model/layer/weights", Element::kFloat32, bytes_of(weights));
  EXPECT_THAT(weights, ElementsAre(1, 2, 3, 4, 5, 6));
  std::vector<std::int32_t> ids(3);
  file.read_range("ids", Element::kInt32, 9'999, bytes_of(ids));
  EXPECT_THAT(ids, ElementsAre(9'999, 10'000, 10'001));
  EXPECT_EQ(file.element_count("ids"), 20'000);
  EXPECT_EQ(file.read_text("model/name"), "café");
  EXPECT_EQ(file.read_text("nothing"), "");
}

TEST(Hdf5File, FailuresNameTheFile) {
  const Scratch scratch;
  const fs::path path = scratch / "a.h5";
  write_sample(path);
  const auto error_of = [&](const auto& use) {
    return message_of<Error>([&] { use(Hdf5File(path, Hdf5File::Mode::kRead)); });
  };
  std::vector<std::int32_t> ids(3);
  const auto read_all = [&](const auto& file) { file.read("ids", Element::kInt32, bytes_of(ids)); };
  const auto read_past_end = [&](const auto& file) {
    file.read_range("ids", Element::kInt32, 19'999, bytes_of(ids));
  };
  EXPECT_THAT(error_of(read_all), HasSubstr("a.h5: ids has 20000 values, expected 3"));
  EXPECT_THAT(error_of(read_past_end), HasSubstr("a.h5: "));
  EXPECT_THAT(error_of([](const auto& file) { return file.read_text("gone"); }), HasSubstr("gone"));
  fs::resize_file(path, fs::file_size(path) - 1);
  EXPECT_THAT(error_of(read_all), HasSubstr("a.h5: truncated"));
}

}  // namespace
}  // namespace nlptrain::io
