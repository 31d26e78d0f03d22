#include "nlptrain/checkpoint/checkpoints.h"

#include <c10/util/accumulate.h>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/runs/checkpoint_names.h"
#include "shard_files.h"

namespace nlptrain::checkpoint {
namespace {

// Any of a later step is a damaged one that was passed over, and must not count as kept.
void prune(const fs::path& folder, std::int64_t newest, std::int64_t keep,
           const std::string& own_shards = "") {
  std::int64_t kept = 0;
  for (const std::int64_t step : runs::checkpoint_steps(folder)) {
    if (keep > 0 && step <= newest && ++kept > keep)
      fs::remove(folder / runs::checkpoint_name(step));
  }
  runs::remove_unused_shards(folder, newest, own_shards);
}

}  // namespace

// One of the file that this rank writes.
struct Checkpoints::Dataset {
  std::string name;
  std::vector<std::int64_t> shape;
  at::Tensor values;  // Undefined if they have to be gathered.
  bool is_frozen = false;

  // Frozen weights do not change, so on a CPU they need none.
  [[nodiscard]] std::int64_t copy_size() const {
    const bool stays = is_frozen && values.defined() && values.is_cpu();
    return stays ? 0 : round_up_to_pages(c10::multiply_integers(shape));
  }
};

// A checkpoint that is being written. Unless it is published, its files go with it.
struct Checkpoints::Draft {
  RunState state;
  std::int64_t keep = 0;
  std::string shards_name;
  std::unique_ptr<io::Staged> shards;  // On the root.
  std::vector<Dataset> datasets;
  std::vector<at::Tensor> copies;
  std::unique_ptr<CheckpointWriter> writer;
};

Checkpoints::Checkpoints(std::filesystem::path folder, Json identity,
                         const comm::Communicator& ranks, nn::Parameters& parameters,
                         optim::Optimizer& optimizer)
    : folder_(std::move(folder)),
      identity_(std::move(identity)),
      ranks_(ranks),
      parameters_(parameters),
      optimizer_(optimizer),
      contents_(std::make_unique<Contents>(parameters, optimizer)) {}

Checkpoints::~Checkpoints() = default;

bool Checkpoints::is_sharded() {
  if (is_sharded_) return *is_sharded_;
  const bool is_wanted = ranks_.size() > 1 && (parameters_.placement().shards_layers ||
                                               contents_->bytes() > kLargestOneFileBytes);
  is_sharded_ = is_wanted && is_shared(ranks_, folder_);
  if (is_wanted && !*is_sharded_)
    log::warn("some hosts cannot reach output_dir, so rank 0 writes each checkpoint alone");
  return *is_sharded_;
}

Json Checkpoints::manifest_of(const RunState& state, int format) const {
  return {{"format_version", format}, {"state", state.to_json()}, {"identity", identity_}};
}

std::vector<Checkpoints::Dataset> Checkpoints::own_datasets() {
  std::vector<Dataset> datasets;
  for (std::size_t i = 0; i < contents_->names.size(); ++i) {
    const parallel::Spread& spread = contents_->spreads[i];
    const std::string& name = contents_->names[i];
    const bool is_frozen = contents_->are_frozen[i];
    if (!is_sharded()) {
      // A lone rank's one slice is all of a tensor.
      const bool is_own =
          !spread.whole.defined() && spread.slices.size() == 1 && spread.slices[0].rank == 0;
      if (ranks_.is_root())
        datasets.push_back(
            {name, spread.shape, is_own ? spread.part(spread.slices[0]) : spread.whole, is_frozen});
      continue;
    }
    for (const parallel::Slice& slice : written_slices(*contents_, i, ranks_.size())) {
      if (slice.rank != ranks_.rank()) continue;
      datasets.push_back({slice_name(name, slice.first),
                          {slice.size},
                          spread.slices.empty() ? spread.whole.view(-1) : spread.part(slice),
                          is_frozen});
    }
  }
  return datasets;
}

std::int64_t Checkpoints::snapshot_bytes() {
  std::int64_t floats = 0;
  for (const Dataset& dataset : own_datasets()) floats += dataset.copy_size();
  return floats * std::int64_t{sizeof(float)};
}

std::shared_ptr<Checkpoints::Draft> Checkpoints::start(const RunState& state, std::int64_t keep) {
  auto draft =
      std::make_shared<Draft>(Draft{.state = state, .keep = keep, .datasets = own_datasets()});
  CheckpointWriter::Shapes shapes;
  for (const Dataset& dataset : draft->datasets) shapes.emplace_back(dataset.name, dataset.shape);
  if (!is_sharded()) {
    comm::on_root(ranks_, [&] {
      fs::create_directories(folder_);
      draft->writer = std::make_unique<CheckpointWriter>(
          folder_ / runs::checkpoint_name(state.step), manifest_of(state, kOneFileFormat), shapes);
    });
    return draft;
  }
  const fs::path staged = comm::from_root(ranks_, [&] {
    draft->shards_name = runs::free_shards_name(folder_, state.step);
    draft->shards = std::make_unique<io::Staged>(folder_ / draft->shards_name);
    fs::create_directories(draft->shards->path());
    return draft->shards->path().string();
  });
  comm::on_all(ranks_, [&] {
    draft->writer = std::make_unique<CheckpointWriter>(staged / shard_file_name(ranks_.rank()),
                                                       manifest_of(state, kShardedFormat), shapes);
  });
  return draft;
}

void Checkpoints::save(const RunState& state, std::int64_t keep) {
  const std::shared_ptr<Draft> draft = start(state, keep);
  const auto write = [&](const std::function<at::Tensor(std::size_t)>& gathered) {
    for (std::size_t i = 0; i < draft->datasets.size(); ++i) {
      const Dataset& dataset = draft->datasets[i];
      draft->writer->write(
          dataset.name,
          ops::floats_of(dataset.values.defined() ? ops::on_host(dataset.values) : gathered(i)));
    }
    draft->writer->publish();
  };
  if (is_sharded()) {
    comm::on_all(ranks_, [&] { write({}); });
    unpublished_ = draft;
    publish_shards();
    return;
  }
  parallel::with_whole_tensors(ranks_, contents_->spreads, [&](const auto& gathered) {
    write(gathered);
    prune(folder_, state.step, keep);
  });
}

// Each copy starts on a page, from where it can be written without another.
void Checkpoints::make_room_for_copies(Draft& draft) {
  try {
    if (!copies_.defined())
      copies_ = ops::large_zeros(snapshot_bytes() / std::int64_t{sizeof(float)}, at::kCPU);
  } catch (const std::bad_alloc&) {
    throw Error("out of memory for a checkpoint's copy; set train.save_in_background to false");
  }
  std::int64_t used = 0;
  for (const Dataset& dataset : draft.datasets) {
    draft.copies.push_back(
        dataset.copy_size() == 0
            ? dataset.values
            : copies_.narrow(0, used, c10::multiply_integers(dataset.shape)).view(dataset.shape));
    used += dataset.copy_size();
  }
}

Checkpoints::Writing Checkpoints::snapshot(const RunState& state, std::int64_t keep) {
  const std::shared_ptr<Draft> draft = start(state, keep);
  comm::on_all(ranks_, [&] { make_room_for_copies(*draft); });
  for (std::size_t i = 0; i < (is_sharded() ? draft->copies.size() : contents_->names.size());
       ++i) {
    if (draft->writer && draft->datasets[i].copy_size() == 0) continue;
    if (is_sharded()) {
      draft->copies[i].copy_(draft->datasets[i].values);
    } else {
      parallel::gather_to_root(ranks_, contents_->spreads[i],
                               draft->writer ? draft->copies[i] : at::Tensor());
    }
  }
  // Where training needs every core, all its threads would stand still while one of them made room
  // for the writer. So they share the writer's arithmetic now, and leave it only the disk.
  comm::on_all(ranks_, [&] {
    if (!parameters_.device().is_cpu()) return;
    parallel_each(std::ssize(draft->copies), [&](std::int64_t i) {
      draft->writer->examine(draft->datasets[i].name, ops::floats_of(draft->copies[i]));
    });
  });
  if (is_sharded()) unpublished_ = draft;
  if (!draft->writer) return {};
  return [draft, folder = folder_, prunes = !is_sharded()](const std::stop_token& stop) {
    for (std::size_t i = 0; i < draft->copies.size(); ++i) {
      if (stop.stop_requested()) throw Error("a checkpoint was given up");
      draft->writer->write(draft->datasets[i].name, ops::floats_of(draft->copies[i]));
    }
    draft->writer->publish();
    if (prunes) prune(folder, draft->state.step, draft->keep);
  };
}

void Checkpoints::publish_shards() {
  const std::shared_ptr<Draft> draft = std::exchange(unpublished_, nullptr);
  const std::vector<std::string> digests = ranks_.gather(draft->writer->manifest_digest());
  comm::on_root(ranks_, [&] {
    Json manifest = manifest_of(draft->state, kShardedFormat);
    manifest["shards"] = describe_shards(*contents_, draft->shards_name, digests);
    CheckpointWriter list(folder_ / runs::checkpoint_name(draft->state.step), manifest, {});
    draft->shards->publish();
    list.publish();
    prune(folder_, draft->state.step, draft->keep, draft->shards_name);
  });
}

}  // namespace nlptrain::checkpoint
