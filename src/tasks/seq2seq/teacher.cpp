#include "teacher.h"

#include <numeric>

#include "../model_folder.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/cached_bytes.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/remote/node_copies.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::tasks::seq2seq {
namespace {

// Raise this when a block's layout or the way outputs are made changes.
constexpr std::string_view kOutputsFormat = "teacher outputs 1";
// Not by the rank count, which would change the batches and so the rounding.
constexpr std::int64_t kBatchesPerBlock = 256;

// A block is {"outputs": [...], "is_last": ...}. Null if it is missing or damaged.
Json read_block(const fs::path& file) {
  const std::optional<std::string> bytes = io::read_cached_bytes(file);
  return bytes ? Json::from_cbor(*bytes) : Json();
}

// The teacher's settings are those that `nlptrain predict` would run it with, but for the data.
class TeacherSettings {
 public:
  TeacherSettings(const Context& context, const ModelFolder& files, const Config& student,
                  const Teacher::Lesson& lesson)
      : task_(lesson.task.make_settings(run_)), options_(task_->options()) {
    const Json stored = comm::json_from_root(context.ranks, [&] {
      const fs::path file = files.folder / weights::kModelSettingsFile;
      return fs::exists(file) ? read_json_object(file) : Json::object();
    });
    for (const config::Option& option : options_) {
      if (task_->goes_with_model(option.key)) set(option.key, value_at_key(stored, option.key));
    }
    // A prefix means nothing to a model of another family.
    const bool shares_prefix = precedence_["data.prefix"] == 0 &&
                               files.stored.value("model_type", Json()) == lesson.student_type;
    if (const auto& prefix =
            student.distill.prefix || !shares_prefix ? student.distill.prefix : student.data.prefix)
      set("data.prefix", *prefix);
    if (student.distill.beam_size) set("generate.beam_size", *student.distill.beam_size);
    if (!student.uses_model_defaults) set("generate.model_defaults", false);
    for (const auto& [key, name] : lesson.columns.items())
      set(key, name.get_ref<const std::string&>().empty() ? Json() : name);
    set("model.pretrained", student.distill.teacher);
    set("data.train.source", student.data.train.source);
    if (!student.data.train.target.empty()) set("data.train.target", student.data.train.target);
    set("data.limit", student.data.limit);
    task_->settle(precedence_);
    task_->adopt_model(context);
  }

  [[nodiscard]] Json values() const {
    return config::values_of(
        options_, [&](const config::Option& option) { return task_->goes_with_model(option.key); });
  }
  [[nodiscard]] std::int64_t batch_size() const { return run_.run.eval.batch_size; }
  [[nodiscard]] std::unique_ptr<train::Task> load(const Context& context) {
    return task_->load(context);
  }

 private:
  void set(const std::string& key, const Json& value) {
    blaming(key,
            [&] { std::ranges::find(options_, key, &config::Option::key)->binding.set(value); });
    precedence_[key] = value.is_null() ? 0 : 1;
  }

  RunSettings run_;
  std::unique_ptr<TaskSettings> task_;
  config::Options options_;
  Precedence precedence_;
};

}  // namespace

Teacher::Teacher(const Context& context, const Config& config, const Lesson& lesson)
    : cache_folder_(context.cache_folder) {
  Context own = context;
  own.purpose = Purpose::kEvaluate;
  own.is_teacher = true;
  const ModelFolder files = open_model_folder(own, config.distill.teacher, "distill.teacher");
  const auto settings = blaming("distill.teacher", [&] {
    return std::make_unique<TeacherSettings>(own, files, config, lesson);
  });
  fingerprint_ = comm::from_root(context.ranks, [&] {
    return Hasher().add(files.fingerprint()).add(to_line(settings->values())).hex();
  });

  const data::SplitSource local = locate_split(context, "data.train", config.data.train);
  key_ = comm::from_root(context.ranks, [&] {
    const data::SplitFiles sources =
        blaming("data.train", [&] { return data::list_pair_files(local, lesson.format); });
    return Hasher()
        .add(to_line({kOutputsFormat, fingerprint_, data::fingerprint_files(sources.all()),
                      config.data.limit, context.dialect.recipe(),
                      ops::name_of(ops::product_precision()), ops::current_gpu().has_value()}))
        .hex();
  });

  const std::optional<std::int64_t> missing = first_missing(context, 0);
  if (!missing) {
    log::info("train: the teacher's outputs are cached in {}", cache_folder_.string());
    return;
  }
  const auto task = blaming("distill.teacher", [&] { return settings->load(own); });
  has_outputs_ = !context.is_dry_run;
  if (has_outputs_) {
    write_blocks(context, *task, settings->batch_size(), missing);
  } else {
    log::info(
        "train: the teacher has not written yet, so the data's own texts stand in for its targets");
  }
}

fs::path Teacher::block_file(std::int64_t block) const {
  return cache_folder_ / fmt::format("teacher-{}-{}.h5", key_, block);
}

std::optional<std::int64_t> Teacher::first_missing(const Context& context,
                                                   std::int64_t block) const {
  for (;; ++block) {
    const Json is_last = comm::json_from_root(
        context.ranks, [&] { return value_at_key(read_block(block_file(block)), "is_last"); });
    if (is_last.is_null()) return block;
    // In a sweep, any node may hold a trial's root.
    remote::copy_to_nodes(context.ranks, block_file(block), /*transient=*/false,
                          [](const fs::path& copy) { return !read_block(copy).is_null(); });
    if (is_last == true) return std::nullopt;
  }
}

void Teacher::write_blocks(const Context& context, train::Task& task, std::int64_t batch_size,
                           std::optional<std::int64_t> block) const {
  const train::Split& sources = *task.split("train");
  const std::int64_t block_size = kBatchesPerBlock * batch_size;
  for (; block; block = first_missing(context, *block)) {
    const std::int64_t first = *block * block_size;
    data::Indices examples(std::min(block_size, sources.size() - first));
    std::iota(examples.begin(), examples.end(), first);
    const std::int64_t end = first + std::ssize(examples);
    log::info("train: the teacher is writing for examples {} to {} of {}", first + 1, end,
              sources.size());
    const train::Evaluation written =
        train::evaluate(context.ranks, task.parameters(), sources,
                        {.examples = examples, .batch_size = batch_size, .with_scores = false});
    comm::on_root(context.ranks, [&] {
      std::string bytes;
      Json::to_cbor({{"outputs", written.predictions}, {"is_last", end == sources.size()}}, bytes);
      io::write_cached_bytes(block_file(*block), bytes);
    });
  }
}

void Teacher::Outputs::set_target(data::TextPair& pair, const Reading& reading) {
  if (!teacher_.has_outputs_) {
    if (reading.example_of(pair).texts.at(kReferenceText).empty()) pair.target = pair.source;
    return;
  }
  if (texts_.empty()) {
    const fs::path file = teacher_.block_file(next_block_++);
    const Json block = read_block(file);
    if (block.is_null())
      throw Error("{}: the teacher's outputs are gone; run the job again", file.string());
    texts_ = block.at("outputs").get<std::deque<std::string>>();
  }
  pair.target = reading.as_target(texts_.front());
  texts_.pop_front();
}

}  // namespace nlptrain::tasks::seq2seq
