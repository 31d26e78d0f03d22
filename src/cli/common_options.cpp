// The config keys that tasks share. docs/configuration.md describes them for users.

#include "nlptrain/cli/common_settings.h"

#include <cmath>

#include "nlptrain/io/limits.h"
#include "nlptrain/records/utf8_reader.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::cli {
namespace {

using enum config::OnResume;

constexpr std::int64_t kLargestExactSeed = std::int64_t{1} << 53U;

constexpr std::int64_t kMostVirtualRanks = 1 << 16;

config::Options general_options(CommonSettings& s) {
  return {
      {"task", config::words(s.task), kFixed, "what to train: " + tasks::task_names()},
      {"output_dir", config::words(s.output_dir), kFree, "the run's folder"},
      {"seed", config::whole(s.run.seed, 0, kLargestExactSeed), kFixed,
       "decides every random draw"},
      {"device", config::one_of(s.hardware.device, {"auto", "cpu", "cuda"}), kFree,
       "auto, cpu or cuda"},
      {"precision", config::one_of(s.hardware.precision, {"auto", "fp32", "bf16", "fp16"}), kFree,
       "auto, fp32, bf16 or fp16"},
      {"threads", config::or_auto(config::whole(s.threads, 0)), kFree,
       "per rank; by default its share of the cores"},
      {"cache_dir", config::words(s.cache_dir), kFree,
       "where downloads, tokenised text and teachers' logits are kept"},
      {"copy_to", config::words(s.copy_to), kFree,
       "an s3:// folder that the results are copied to"},
      {"export_zip", config::truth(s.export_zip), kFree, "write the trained model as one zip too"},
      {"export_shard_gb",
       config::number(s.run.export_shard_gigabytes, {.lowest = 1e-6, .below = 1e6}), kFree,
       "gigabytes above which exported weights are cut into several files"},
      {"rank_timeout", config::number(s.rank_timeout, {.lowest = 1}), kFree,
       "seconds of silence from a rank that end the job"},
  };
}

config::Binding encoding_binding(std::string& field) {
  return config::or_auto({.set =
                              [&field](const Json& value) {
                                std::string name;
                                config::words(name).set(value);
                                if (!value.is_null()) records::require_encoding(name);
                                field = name;
                              },
                          .get = [&field] { return Json(field.empty() ? "auto" : field); }});
}

config::Binding separator_binding(char& field) {
  constexpr std::string_view kSeparators("\0,;\t|\n", 6);
  return config::one_of([&field, kSeparators](int index) { field = kSeparators[index]; },
                        [&field, kSeparators] { return static_cast<int>(kSeparators.find(field)); },
                        {"auto", "comma", "semicolon", "tab", "pipe", "none"});
}

config::Options reading_options(CommonSettings& s) {
  records::Dialect& d = s.dialect;
  return {
      {"data.encoding", encoding_binding(d.encoding), kFixed,
       "of text files with no byte-order mark, such as windows-1252; auto is UTF-8"},
      {"data.separator", separator_binding(d.separator), kFixed,
       "of tables: auto, comma, semicolon, tab or pipe; none for a text a line"},
      {"data.quoting", config::named(d.quoting, {"auto", "none", "csv"}), kFixed,
       "of tables: auto, none or csv"},
      {"data.header", config::truth(d.has_header), kFixed,
       "false for tables without one, whose columns are then 1, 2 and so on"},
      {"data.max_unknown",
       config::number(s.max_unknown, {.lowest = 0, .below = 1, .includes_bound = true}), kFree,
       "the largest share of a split's tokens that may be unknown"},
      {"data.keep", config::list(s.keep, io::kMostColumns), kFree,
       "columns that predict copies to its output; by default id"},
  };
}

// Whole numbers stay so, in saved configs and in a sweep's draws.
config::Binding epochs_binding(std::optional<double>& field) {
  config::Binding binding = config::number(field, {.lowest = 1e-9, .below = 0x1p31});
  binding.get = [&field] {
    if (!field) return Json();
    return *field == std::floor(*field) ? Json(std::llround(*field)) : Json(*field);
  };
  binding.schema["type"] = Json::array({"integer", "number"});
  return binding;
}

config::Options train_options(CommonSettings& s) {
  train::TrainConfig& t = s.run.train;
  return {
      {"train.batch_size", config::whole(t.batch_size, 1), kFixed,
       "examples per update, over all ranks"},
      {"train.batch_tokens", config::whole(t.batch_tokens, 1), kFixed,
       "tokens per update, over all ranks; takes the place of batch_size"},
      {"train.epochs", epochs_binding(t.epochs), kFree, "passes over the data, or a part of one"},
      {"train.max_steps", config::whole(t.max_steps, 1), kFree,
       "updates; takes the place of epochs"},
      {"train.optimizer", config::named(t.optimizer.method, {"adamw", "adafactor", "muon"}), kFixed,
       "adamw, adafactor, or muon for the layers' matrices with adamw for the rest"},
      {"train.schedule",
       config::named(s.schedule, {"linear", "cosine", "noam", "constant", "plateau"}), kFixed,
       "linear, cosine, noam, constant or plateau"},
      {"train.plateau_patience", config::whole(t.plateau_patience, 1), kFixed,
       "validations without a gain before each cut of the learning rate"},
      {"train.plateau_factor", config::number(t.plateau_factor, config::kFraction), kFixed,
       "what each cut multiplies the learning rate by"},
      {"train.lr", config::number(s.rate.rate), kFixed, "the learning rate"},
      {"train.lr_batch_size", config::whole(s.rate_batch_size, 1), kFixed,
       "scale the learning rates by train.batch_size over this"},
      {"train.warmup_steps", config::whole(s.rate.warmup_steps, 0), kFixed,
       "steps over which the learning rate rises"},
      {"train.warmup_ratio",
       config::number(s.rate.warmup_ratio, {.lowest = 0, .below = 1, .includes_bound = true}),
       kFixed, "the warm-up as a share of the run's steps"},
      {"train.adam_beta1", config::number(t.optimizer.beta1, config::kFraction), kFixed,
       "decay of the first moment"},
      {"train.adam_beta2", config::number(t.optimizer.beta2, config::kFraction), kFixed,
       "decay of the second moment"},
      {"train.adam_epsilon", config::number(t.optimizer.epsilon, {.lowest = 1e-30}), kFixed,
       "added to the denominator"},
      {"train.weight_decay", config::number(t.optimizer.weight_decay), kFixed,
       "of matrices, not biases or norms"},
      {"train.clip_norm", config::number(t.optimizer.clip_norm), kFixed,
       "largest gradient norm; 0 for any"},
      {"train.shuffle", config::truth(t.shuffle), kFixed, "a new order each epoch"},
      {"train.micro_batch_tokens", config::whole(t.micro_batch_tokens, 0), kFree,
       "per forward pass; 0 to follow from memory"},
      {"train.shard", config::named(t.sharding, {"auto", "optimizer", "parameters"}), kFree,
       "auto, optimizer, or parameters to share out weights and gradients too"},
      {"train.virtual_ranks", config::whole(t.virtual_ranks, 0, kMostVirtualRanks), kFree,
       "compute as this many ranks would, for the same bytes on any count; 0 not to"},
      {"train.recompute", config::truth(t.recompute), kFree,
       "run each layer again in the backward pass, to save memory"},
      {"train.max_skipped_steps", config::whole(t.max_skipped_steps, 1), kFree,
       "non-finite steps in a row that end the run"},
      {"train.log_every", config::or_auto(config::whole(t.log_every, 1)), kFree,
       "steps between progress lines; by default a twentieth of the run, up to 50"},
      {"train.save_every", config::whole(t.save_every, 0), kFree,
       "steps between checkpoints; 0 to go by time alone"},
      {"train.save_interval", config::or_auto(config::number(t.save_interval)), kFree,
       "most seconds between checkpoints; 0 for no limit; by default 50 times what a save takes"},
      {"train.save_in_background", config::truth(t.save_in_background), kFree,
       "train on while a checkpoint is written from a copy"},
      {"train.keep_checkpoints", config::whole(t.keep_checkpoints, 0), kFree,
       "how many to keep; 0 for all"},
      {"train.time_limit", config::number(s.deadlines.time_limit), kFree,
       "seconds after which this launch saves and stops; 0 for no limit"},
      {"train.end_margin", config::number(s.deadlines.end_margin), kFree,
       "seconds before a Slurm job's end at which to save and stop"},
  };
}

config::Options eval_options(train::EvalConfig& e) {
  return {
      {"eval.every", config::whole(e.every, 0), kFree,
       "steps between validations; 0 for each epoch"},
      {"eval.at_start", config::truth(e.at_start), kFree, "validate before the first step too"},
      {"eval.direction", config::named(e.direction, {"auto", "max", "min"}), kFixed,
       "auto, max or min"},
      {"eval.patience", config::whole(e.patience, 0), kFree,
       "validations without a gain before stopping; 0 for no limit"},
      {"eval.max_examples", config::whole(e.max_examples, 0), kFixed,
       "of each validation during training; 0 for all"},
      {"eval.loss_only", config::truth(e.loss_only), kFree,
       "during training, predict only the samples"},
      {"eval.samples", config::whole(e.samples, 0), kFree,
       "outputs to show in the log, or a language model's report"},
      {"eval.train_batches", config::whole(e.train_batches, 0), kFree,
       "training batches to score at each validation"},
      {"eval.batch_size", config::whole(e.batch_size, 1), kFree,
       "examples that a rank evaluates at once"},
  };
}

config::Options gpu_options(ops::GpuConfig& g) {
  return {
      {"gpu.collectives", config::named(g.collectives, {"nccl", "mpi"}), kFree,
       "nccl, or mpi to go through the host and share GPUs"},
      {"gpu.bucket_mb", config::number(g.bucket_megabytes, {.lowest = 1e-3, .below = 1e6}), kFree,
       "megabytes of gradients that are sent at a time"},
      {"gpu.timeout", config::number(g.timeout_seconds, {.lowest = 1}), kFree,
       "seconds that an NCCL collective may take"},
      {"gpu.tf32", config::truth(g.tf32), kFree, "in fp32, multiply with TF32"},
      {"gpu.flash_attention", config::truth(g.flash_attention), kFree,
       "false for slower attention with the CPU's dropout masks"},
      {"gpu.graphs", config::truth(g.graphs), kFree,
       "replay training passes as CUDA graphs; untested"},
      {"gpu.search_on_device", config::truth(g.search_on_device), kFree,
       "beam search without waiting for the host; untested"},
      {"gpu.self_test", config::truth(g.self_test), kFree,
       "test each operation against its reference before using it"},
  };
}

config::Options download_options(remote::Config& d) {
  return {
      {"download.offline", config::truth(d.offline), kFree, "make no requests; use only the cache"},
      {"download.refresh", config::truth(d.refresh), kFree, "download again what the cache has"},
      {"download.timeout", config::whole(d.timeout, 1), kFree,
       "seconds without a byte that end an attempt"},
      {"download.retries", config::whole(d.retries, 0), kFree, "attempts in a row that may fail"},
      {"download.datasets", config::words(d.datasets), kFree,
       "the file that says what dataset:// names are"},
  };
}

config::Options mlflow_options(remote::MlflowConfig& m) {
  return {
      {"mlflow.uri", config::words(m.uri), kFree, "the tracking server to log to"},
      {"mlflow.experiment", config::words(m.experiment), kFree, "the experiment there"},
  };
}

config::Options sweep_options(sweep::Config& w) {
  return {
      {"sweep.grid", config::keyed(w.grid), kFree, "keys, each with a list of values to try"},
      {"sweep.random", config::keyed(w.random), kFree,
       "keys, each with a uniform, log_uniform or choice range"},
      {"sweep.draws", config::whole(w.draws, 1), kFree, "how often to draw from those ranges"},
      {"sweep.seed", config::whole(w.seed, 0, kLargestExactSeed), kFree, "decides those draws"},
      {"sweep.ranks_per_trial", config::whole(w.ranks_per_trial, 1), kFree,
       "ranks that share one trial"},
      {"sweep.keep", config::named(w.keep, {"all", "best"}), kFree,
       "all models, or only each task's best"},
  };
}

config::Options bench_options(CommonSettings& s) {
  constexpr std::int64_t kLargestMatrix = 1 << 15;
  return {
      {"bench.steps", config::whole(s.bench.steps, 1), kFree, "steps to time"},
      {"bench.warmup_steps", config::whole(s.bench.warmup_steps, 0), kFree,
       "steps to take before those"},
      {"bench.vocabulary", config::whole(s.synthetic.vocabulary, 1), kFree,
       "from scratch: the vocabulary's size"},
      {"bench.matrix_size", config::whole(s.bench.matrix_size, 1, kLargestMatrix), kFree,
       "of the matmul that measures peak speed"},
  };
}

}  // namespace

std::string_view command_of_key(const std::string& key) {
  if (key.starts_with("sweep.")) return "sweep";
  return key.starts_with("bench.") ? "bench" : "";
}

config::Options common_options(CommonSettings& settings) {
  return config::concatenate(
      {general_options(settings), reading_options(settings), train_options(settings),
       eval_options(settings.run.eval), gpu_options(settings.hardware.gpu),
       download_options(settings.sources), mlflow_options(settings.run.mlflow),
       sweep_options(settings.sweep), bench_options(settings)});
}

}  // namespace nlptrain::cli
