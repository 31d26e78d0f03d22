#include "nlptrain/checkpoint/checkpoints.h"

#include <c10/util/accumulate.h>

#include "checkpoint_file.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/runs/own_files.h"

namespace nlptrain::checkpoint {
namespace {

constexpr std::array kMoments{optim::Moment::kFirst, optim::Moment::kSecond};

// Any of a later step is a damaged one that was passed over, and must not count as kept.
void prune(const fs::path& folder, std::int64_t newest, std::int64_t keep) {
  std::int64_t kept = 0;
  for (const std::int64_t step : runs::checkpoint_steps(folder)) {
    if (keep > 0 && step <= newest && ++kept > keep)
      fs::remove(folder / runs::checkpoint_name(step));
  }
}

using Datasets = std::vector<std::pair<std::string, at::Tensor>>;

// A trained tensor's part of a flat buffer.
at::Tensor part_of(const at::Tensor& flat, const nn::NamedTensor& tensor, at::IntArrayRef shape) {
  return flat.narrow(0, tensor.offset.value_or(0), c10::multiply_integers(shape)).view(shape);
}

// Views of `whole`, where the rule gathers the moment.
Datasets datasets_of(const optim::UpdateRule& rule, optim::Moment moment,
                     const nn::Parameters& parameters, const at::Tensor& whole) {
  Datasets datasets;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (!tensor.offset) continue;
    datasets.emplace_back(rule.name_of(moment) + "/" + tensor.name,
                          part_of(whole, tensor, rule.shape_of(moment, tensor)));
  }
  return datasets;
}

std::unique_ptr<CheckpointWriter> start_file(const fs::path& folder, const RunState& state,
                                             const Json& identity, const nn::Parameters& parameters,
                                             const optim::UpdateRule& rule) {
  CheckpointWriter::Shapes shapes;
  for (const nn::NamedTensor& tensor : parameters.saved_tensors())
    shapes.emplace_back(kWeightsGroup + tensor.name, tensor.values.sizes().vec());
  for (const optim::Moment moment : kMoments) {
    for (const auto& [name, values] : datasets_of(rule, moment, parameters, parameters.gradients()))
      shapes.emplace_back(name, values.sizes().vec());
  }
  fs::create_directories(folder);
  return std::make_unique<CheckpointWriter>(folder / runs::checkpoint_name(state.step),
                                            state.to_json(), identity, shapes);
}

at::Tensor allocate_copies(std::int64_t weights) {
  const std::int64_t rows = 1 + std::ssize(kMoments);
  const std::int64_t stride = round_up_to_pages(weights);
  try {
    return ops::large_zeros(rows * stride, at::kCPU).view({rows, stride}).narrow(1, 0, weights);
  } catch (const std::bad_alloc&) {
    throw Error("out of memory for a checkpoint's copy; set train.save_in_background to false");
  }
}

}  // namespace

Checkpoints::Checkpoints(std::filesystem::path folder, Json identity,
                         const comm::Communicator& ranks, nn::Parameters& parameters,
                         optim::Optimizer& optimizer)
    : folder_(std::move(folder)),
      identity_(std::move(identity)),
      ranks_(ranks),
      parameters_(parameters),
      rule_(optimizer.rule()) {}

void Checkpoints::save(const RunState& state, std::int64_t keep) const {
  std::unique_ptr<CheckpointWriter> writer;
  const auto write = [&](const std::string& name, const at::Tensor& values) {
    writer->write(name, ops::floats_of(ops::on_host(values)));
  };
  comm::on_root(ranks_, [&] {
    writer = start_file(folder_, state, identity_, parameters_, rule_);
    for (const nn::NamedTensor& tensor : parameters_.saved_tensors())
      write(kWeightsGroup + tensor.name, tensor.values);
  });
  for (const optim::Moment moment : kMoments) {
    rule_.gather(moment, parameters_.gradients());
    comm::on_root(ranks_, [&] {
      for (const auto& [name, values] :
           datasets_of(rule_, moment, parameters_, parameters_.gradients()))
        write(name, values);
    });
  }
  comm::on_root(ranks_, [&] {
    writer->publish();
    prune(folder_, state.step, keep);
  });
}

Checkpoints::Writing Checkpoints::snapshot(const RunState& state, std::int64_t keep) {
  std::shared_ptr<CheckpointWriter> writer;
  Datasets datasets;
  comm::on_root(ranks_, [&] {
    writer = start_file(folder_, state, identity_, parameters_, rule_);
    if (!copies_.defined()) copies_ = allocate_copies(parameters_.values().numel());
    const at::Tensor copy = copies_[0].copy_(parameters_.values());
    // Frozen weights do not change, so on a CPU they need no copy.
    for (const nn::NamedTensor& tensor : parameters_.saved_tensors()) {
      datasets.emplace_back(kWeightsGroup + tensor.name,
                            tensor.offset ? part_of(copy, tensor, tensor.values.sizes())
                                          : ops::on_host(tensor.values));
    }
  });
  std::int64_t row = 0;
  for (const optim::Moment moment : kMoments) {
    const at::Tensor copy = ranks_.is_root() ? copies_[++row] : at::Tensor();
    const bool is_direct = ranks_.is_root() && parameters_.device().is_cpu();
    rule_.gather(moment, is_direct ? copy : parameters_.gradients());
    if (!ranks_.is_root()) continue;
    if (!is_direct) copy.copy_(parameters_.gradients());
    std::ranges::move(datasets_of(rule_, moment, parameters_, copy), std::back_inserter(datasets));
  }
  // Where training needs every core, all its threads would stand still while one of them made room
  // for the writer. So they share the writer's arithmetic now, and leave it only the disk.
  comm::on_root(ranks_, [&] {
    if (!parameters_.device().is_cpu()) return;
    parallel_each(std::ssize(datasets), [&](std::int64_t i) {
      writer->examine(datasets[i].first, ops::floats_of(datasets[i].second));
    });
  });
  if (!ranks_.is_root()) return {};
  return [writer, datasets = std::move(datasets), folder = folder_, step = state.step,
          keep](const std::stop_token& stop) {
    for (const auto& [name, values] : datasets) {
      if (stop.stop_requested()) throw Error("a checkpoint was given up");
      writer->write(name, ops::floats_of(values));
    }
    writer->publish();
    prune(folder, step, keep);
  };
}

std::optional<RunState> Checkpoints::restore() const {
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

RunState Checkpoints::restore_from(const std::filesystem::path& path) const {
  std::unique_ptr<CheckpointReader> reader;
  const auto read = [&](const std::string& name, const at::Tensor& destination) {
    ops::edit_on_host(destination, [&](std::span<float> values) { reader->read(name, values); });
  };
  const Json state = comm::json_from_root(ranks_, [&] {
    reader = std::make_unique<CheckpointReader>(path, identity_);
    for (const nn::NamedTensor& tensor : parameters_.saved_tensors())
      read(kWeightsGroup + tensor.name, tensor.values);
    return reader->state();
  });
  nn::broadcast_weights(ranks_, parameters_.saved_tensors());

  for (const optim::Moment moment : kMoments) {
    comm::on_root(ranks_, [&] {
      for (const auto& [name, values] :
           datasets_of(rule_, moment, parameters_, parameters_.gradients()))
        read(name, values);
    });
    ops::broadcast(ranks_, parameters_.gradients());
    rule_.adopt(moment, parameters_.gradients());
  }
  return RunState::from_json(state);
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
