#include "nlptrain/io/direct_file.h"

#include <gmock/gmock.h>

#include <numeric>

#include "nlptrain/io/hdf5_file.h"
#include "support/scratch.h"

namespace nlptrain::io {
namespace {

// Within one block, across a few, and longer than the piece that is written at a time.
TEST(DirectFile, FillsReservedDatasetsOfAnySizeInAnyOrder) {
  const testing::Scratch scratch;
  const std::vector<std::int64_t> sizes{0, 1, 1000, 16384, 3, 50'001, 3'000'001, 7};
  const auto values_of = [&](std::size_t dataset) {
    std::vector<std::int32_t> values(sizes[dataset]);
    std::iota(values.begin(), values.end(), static_cast<std::int32_t>(dataset + 1) << 24);
    return values;
  };
  Hdf5File layout(scratch / "file.h5", Hdf5File::Mode::kCreate);
  std::vector<std::uint64_t> offsets(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i)
    offsets[i] = layout.reserve(fmt::format("group/{}", i), Element::kInt32, {sizes[i]});
  layout.close();

  DirectFile file(scratch / "file.h5");
  for (const std::size_t i : {6, 0, 4, 2, 7, 1, 5, 3}) {
    const std::vector<std::int32_t> values = values_of(i);
    file.write_at(offsets[i], std::as_bytes(std::span(values)));
  }
  file.close();

  const Hdf5File written(scratch / "file.h5", Hdf5File::Mode::kRead);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::vector<std::int32_t> values(sizes[i]);
    written.read(fmt::format("group/{}", i), Element::kInt32,
                 std::as_writable_bytes(std::span(values)));
    EXPECT_TRUE(values == values_of(i)) << "dataset " << i;
  }
}

TEST(DirectFile, FillsALargeDatasetStraightFromPages) {
  const testing::Scratch scratch;
  constexpr std::int64_t kSize = 3'000'001;
  const Pages pages(kSize * sizeof(std::int32_t));
  const std::span values(reinterpret_cast<std::int32_t*>(pages.data()), kSize);
  std::iota(values.begin(), values.end(), 1);
  Hdf5File layout(scratch / "file.h5", Hdf5File::Mode::kCreate);
  const std::uint64_t offset = layout.reserve("large", Element::kInt32, {kSize});
  layout.close();
  EXPECT_EQ(offset % DirectFile::kBlockBytes, 0);

  DirectFile file(scratch / "file.h5");
  file.write_at(offset, std::as_bytes(values));
  file.close();

  std::vector<std::int32_t> read(kSize);
  Hdf5File(scratch / "file.h5", Hdf5File::Mode::kRead)
      .read("large", Element::kInt32, std::as_writable_bytes(std::span(read)));
  EXPECT_TRUE(std::ranges::equal(read, values));
}

TEST(DirectFile, AFailureNamesTheFile) {
  const std::vector<std::byte> bytes(200'000);
  EXPECT_EQ(testing::message_of<Error>([&] { DirectFile("/dev/full").write_at(5, bytes); }),
            "/dev/full: cannot write: No space left on device");
}

}  // namespace
}  // namespace nlptrain::io
