#include <ATen/ops/empty.h>
#include <unistd.h>

#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/runs/checkpoint_names.h"
#include "shard_files.h"

namespace nlptrain::checkpoint {
namespace {

void read_into(TensorReader& reader, const std::string& name, std::int64_t first,
               const at::Tensor& destination) {
  ops::edit_on_host(destination,
                    [&](std::span<float> values) { reader.read(name, first, values); });
}

}  // namespace

std::optional<RunState> Checkpoints::restore() {
  const Json steps = comm::json_from_root(ranks_, [&] { return runs::checkpoint_steps(folder_); });
  if (steps.empty()) return std::nullopt;
  for (const std::int64_t step : steps) {
    const fs::path path = folder_ / runs::checkpoint_name(step);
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
      "{}: every checkpoint is damaged; to start again, give --overwrite or another output_dir",
      folder_.string());
}

void Checkpoints::read_own_slices(TensorReader& reader) const {
  for (std::size_t i = 0; i < contents_->names.size(); ++i) {
    const parallel::Spread& spread = contents_->spreads[i];
    if (spread.slices.empty()) read_into(reader, contents_->names[i], 0, spread.whole);
    for (const parallel::Slice& slice : spread.slices) {
      if (slice.rank == ranks_.rank())
        read_into(reader, contents_->names[i], slice.first, spread.part(slice));
    }
  }
}

void Checkpoints::read_through_root(TensorReader* reader) const {
  for (std::size_t i = 0; i < contents_->names.size(); ++i) {
    const parallel::Spread& spread = contents_->spreads[i];
    at::Tensor values = spread.whole;
    comm::on_root(ranks_, [&] {
      if (!values.defined()) values = at::empty(spread.shape, at::kFloat);
      read_into(*reader, contents_->names[i], 0, values);
    });
    parallel::scatter_from_root(ranks_, spread, values);
  }
}

RunState Checkpoints::restore_from(const std::filesystem::path& path) {
  std::unique_ptr<TensorReader> reader;
  const Json found = comm::json_from_root(ranks_, [&] {
    reader = std::make_unique<TensorReader>(path, identity_);
    return Json::array(
        {reader->state(), reader->is_sharded() && ::access(folder_.c_str(), W_OK) == 0});
  });
  if (found[1] == true && is_shared(ranks_, folder_)) {
    comm::on_all(ranks_, [&] {
      if (!reader) reader = std::make_unique<TensorReader>(path, identity_);
      read_own_slices(*reader);
    });
    optimizer_.share();
  } else {
    read_through_root(reader.get());
  }
  return RunState::from_json(found[0]);
}

std::optional<std::int64_t> newest_checkpoint_step(const std::filesystem::path& folder,
                                                   const Json& identity) {
  for (const std::int64_t step : runs::checkpoint_steps(folder)) {
    try {
      return RunState::from_json(
                 CheckpointReader(folder / runs::checkpoint_name(step), identity).state())
          .step;
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      log::warn("a checkpoint is damaged: {}", error.what());
    }
  }
  return std::nullopt;
}

std::int64_t load_weights(const std::filesystem::path& path, const Json& identity,
                          const comm::Communicator& ranks, nn::Parameters& parameters) {
  std::unique_ptr<TensorReader> reader;
  const Json state = comm::json_from_root(ranks, [&] {
    reader = std::make_unique<TensorReader>(path, identity);
    return reader->state();
  });
  parallel::load_weights(ranks, parameters, parameters.saved_tensors(), [&](auto tensors) {
    for (const nn::NamedTensor& tensor : tensors)
      read_into(*reader, kWeightsGroup + tensor.name, 0, tensor.values);
  });
  return RunState::from_json(state).step;
}

Json newest_checkpoint_identity(const std::filesystem::path& folder) {
  for (const std::int64_t step : runs::checkpoint_steps(folder)) {
    try {
      return CheckpointReader(folder / runs::checkpoint_name(step), Json::object()).identity();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): restoring will say what is wrong.
    }
  }
  return {};
}

}  // namespace nlptrain::checkpoint
