#include "teacher.h"

#include <ATen/ops/empty.h>

#include <cstring>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/io/cached_bytes.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/remote/node_copies.h"
#include "nlptrain/train/evaluation.h"
#include "text_split.h"

namespace nlptrain::tasks::classification {
namespace {

// Raise this when the file's layout or the way logits are computed changes.
constexpr std::string_view kCacheFormat = "teacher logits 1";
// Not a setting, because another batch size would round differently under the same cache key.
constexpr std::int64_t kBatchSize = 64;

bool read_cache(const fs::path& path, std::span<float> values) {
  const std::optional<std::string> bytes = io::read_cached_bytes(path);
  if (!bytes || bytes->size() != values.size_bytes()) return false;
  std::memcpy(values.data(), bytes->data(), bytes->size());
  return true;
}

}  // namespace

Teacher::Teacher(const Context& context, const Problem& problem, const Config& config)
    : context_(context),
      problem_(problem),
      config_(config),
      source_{.pretrained = config.distill.teacher},
      classifier_(context, open_model_source(context, source_, "distill.teacher"), source_,
                  /*must_be_trained=*/true),
      outputs_(static_cast<std::int64_t>(problem.labels.outputs())),
      head_rows_(classifier_.head_rows(problem)),
      max_length_(classifier_.longest_input(config.data.max_length)),
      fingerprint_(
          comm::from_root(context.ranks, [&] { return classifier_.files().fingerprint(); })) {}

std::vector<float> Teacher::compute(const Examples& examples) {
  classifier_.load(context_, outputs_, head_rows_);
  const auto split =
      make_text_split({classifier_, problem_, config_.distill, Purpose::kEvaluate}, examples);
  const train::Evaluation evaluation =
      train::evaluate(context_.ranks, classifier_.parameters(), *split,
                      {.examples = data::first_indices(split->size()),
                       .batch_size = kBatchSize,
                       .with_scores = false});
  std::vector<float> values;
  for (const Json& prediction : evaluation.predictions)
    std::ranges::copy(logits_in(prediction), std::back_inserter(values));
  return values;
}

at::Tensor Teacher::logits(const SplitFiles& files) {
  const comm::Communicator& ranks = context_.ranks;
  const Examples examples = prepare_examples(context_, problem_, files, config_.data,
                                             {classifier_.tokenizer(), max_length_});
  if (context_.is_dry_run) {
    classifier_.load(context_, outputs_, head_rows_);
    return {};
  }
  Hasher key;
  key.add(kCacheFormat).add(fingerprint_).add(examples.token_fingerprint());
  key.add(ops::name_of(ops::product_precision())).add(ops::current_gpu() ? "gpu" : "cpu");
  const fs::path path = context_.cache_folder / fmt::format("teacher-{}.h5", key.hex());
  const at::Tensor logits = at::empty({examples.size(), outputs_}, at::kFloat);
  const std::span<float> values = ops::floats_of(logits);

  if (comm::json_from_root(ranks, [&] { return Json(read_cache(path, values)); }).get<bool>()) {
    log::info("{}: the teacher's logits are cached in {}", files.name, path.string());
  } else {
    log::info("{}: computing the teacher's logits for {} examples", files.name, examples.size());
    const Stopwatch watch;
    const std::vector<float> computed = compute(examples);
    comm::on_root(ranks, [&] {
      std::ranges::copy(computed, values.begin());
      io::write_cached_bytes(path,
                             {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    });
    log::info("{}: wrote them to {} after {:.1f} s", files.name, path.string(), watch.seconds());
  }
  ranks.broadcast(std::as_writable_bytes(values), 0);
  // In a sweep, any node may hold a trial's root.
  remote::copy_to_nodes(ranks, path, /*transient=*/false, [](const fs::path& copy) {
    return io::read_cached_bytes(copy).has_value();
  });
  return logits;
}

}  // namespace nlptrain::tasks::classification
