#include "nlptrain/train/checkpoints.h"

#include <charconv>
#include <map>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::train {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::array<std::pair<optim::Moment, const char*>, 2> kMomentGroups{
    {{optim::Moment::kFirst, "first_moments/"}, {optim::Moment::kSecond, "second_moments/"}}};

std::string file_name(std::int64_t step) {
  return fmt::format("step-{:08}.h5", step);
}

// Newest first.
std::vector<std::int64_t> saved_steps(const fs::path& folder) {
  std::vector<std::int64_t> steps;
  if (!fs::is_directory(folder)) return steps;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    std::int64_t step = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), step);
    if (name == file_name(step)) steps.push_back(step);
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

std::string digest_of(std::span<const std::byte> bytes) {
  return Hasher().add(bytes).hex();
}

// HDF5 checks its own structure but not contiguous data, so the manifest has a digest of each
// tensor, and there is one of the manifest.
class Writer {
 public:
  explicit Writer(const fs::path& path)
      : staged_(path), file_(staged_.path(), io::Hdf5File::Mode::kCreate) {}

  void write(const std::string& group, const nn::NamedTensor& tensor, const at::Tensor& source) {
    const at::Tensor on_host = ops::on_host(source);
    const std::span<const float> values = ops::floats_of(on_host);
    file_.write(group + tensor.name, io::Element::kFloat32, tensor.values.sizes().vec(),
                std::as_bytes(values));
    digests_[group + tensor.name] = digest_of(std::as_bytes(values));
  }

  void finish(const RunState& state, const Json& identity) {
    const std::string manifest = to_line({{"format_version", kFormatVersion},
                                          {"state", state.to_json()},
                                          {"identity", identity},
                                          {"digests", digests_}});
    file_.write_text("manifest", manifest);
    file_.write_text("manifest_digest", Hasher().add(manifest).hex());
    file_.close();
    staged_.publish();
  }

 private:
  io::Staged staged_;
  io::Hdf5File file_;
  std::map<std::string, std::string> digests_;
};

class Reader {
 public:
  Reader(const fs::path& path, const Json& identity)
      : path_(path), file_(path, io::Hdf5File::Mode::kRead) {
    const std::string text = file_.read_text("manifest");
    if (Hasher().add(text).hex() != file_.read_text("manifest_digest"))
      throw Error("{}: the manifest fails its checksum", path_);
    manifest_ = Json::parse(text);
    if (manifest_.at("format_version") > kFormatVersion) {
      throw InputError("{}: its format, {}, is newer than this nlptrain's, {}; upgrade nlptrain",
                       path_, to_line(manifest_["format_version"]), kFormatVersion);
    }
    require_same_identity(manifest_.at("identity"), identity, path_);
  }

  void read(const std::string& name, const at::Tensor& destination) const {
    ops::edit_on_host(destination, [&](std::span<float> values) {
      file_.read(name, io::Element::kFloat32, std::as_writable_bytes(values));
      if (manifest_.at("digests").at(name) != digest_of(std::as_bytes(values)))
        throw Error("{}: {} fails its checksum", path_, name);
    });
  }

  [[nodiscard]] const Json& state() const { return manifest_.at("state"); }

 private:
  std::string path_;
  io::Hdf5File file_;
  Json manifest_;
};

// A trained tensor's part of a flat buffer.
at::Tensor part_of(const at::Tensor& flat, const nn::NamedTensor& tensor) {
  return flat.narrow(0, tensor.offset.value_or(0), tensor.values.numel());
}

}  // namespace

Checkpoints::Checkpoints(std::filesystem::path folder, Json identity,
                         const comm::Communicator& ranks, nn::Parameters& parameters,
                         optim::ShardedAdamW& optimizer)
    : folder_(std::move(folder)),
      identity_(std::move(identity)),
      ranks_(ranks),
      parameters_(parameters),
      optimizer_(optimizer) {}

void Checkpoints::save(const RunState& state, std::int64_t keep) const {
  std::unique_ptr<Writer> writer;
  comm::on_root(ranks_, [&] {
    fs::create_directories(folder_);
    writer = std::make_unique<Writer>(folder_ / file_name(state.step));
    for (const nn::NamedTensor& tensor : parameters_.tensors())
      writer->write("weights/", tensor, tensor.values);
  });
  for (const auto& [moment, group] : kMomentGroups) {
    optimizer_.gather(moment, parameters_.gradients());
    comm::on_root(ranks_, [&, prefix = group] {
      for (const nn::NamedTensor& tensor : parameters_.tensors()) {
        if (tensor.offset) writer->write(prefix, tensor, part_of(parameters_.gradients(), tensor));
      }
    });
  }
  comm::on_root(ranks_, [&] {
    writer->finish(state, identity_);
    // Any of a later step is a damaged one that was passed over, and must not count as kept.
    std::int64_t kept = 0;
    for (const std::int64_t step : saved_steps(folder_)) {
      if (keep > 0 && step <= state.step && ++kept > keep) fs::remove(folder_ / file_name(step));
    }
  });
}

std::optional<RunState> Checkpoints::restore() const {
  const Json steps = comm::json_from_root(ranks_, [&] { return saved_steps(folder_); });
  if (steps.empty()) return std::nullopt;
  for (const std::int64_t step : steps) {
    const fs::path path = folder_ / file_name(step);
    try {
      const RunState state = restore_from(path);
      log::info("resuming from {}", path.string());
      return state;
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      log::warn("passing over a damaged checkpoint: {}", error.what());
    }
  }
  throw InputError(
      "{}: every checkpoint is damaged; to start again, remove them or choose another output_dir",
      folder_.string());
}

RunState Checkpoints::restore_from(const std::filesystem::path& path) const {
  std::unique_ptr<Reader> reader;
  const Json state = comm::json_from_root(ranks_, [&] {
    reader = std::make_unique<Reader>(path, identity_);
    for (const nn::NamedTensor& tensor : parameters_.tensors())
      reader->read("weights/" + tensor.name, tensor.values);
    return reader->state();
  });
  nn::broadcast_weights(ranks_, parameters_);

  for (const auto& [moment, group] : kMomentGroups) {
    comm::on_root(ranks_, [&, prefix = group] {
      for (const nn::NamedTensor& tensor : parameters_.tensors()) {
        if (tensor.offset)
          reader->read(prefix + tensor.name, part_of(parameters_.gradients(), tensor));
      }
    });
    ops::broadcast(ranks_, parameters_.gradients());
    optimizer_.adopt(moment, parameters_.gradients());
  }
  return RunState::from_json(state);
}

}  // namespace nlptrain::train
