#include "nlptrain/runs/model_card.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/telemetry/console.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::runs {
namespace {

std::string seal_of(std::string_view text) {
  return fmt::format("<!-- nlptrain {} -->\n", Hasher().add(text).hex());
}

bool is_unedited_card(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  const std::string text = read_file(file);
  const std::size_t length = seal_of("").size();
  return text.size() >= length && text.ends_with(seal_of(text.substr(0, text.size() - length)));
}

// A card is made to be published, so it names no one's folders, servers or buckets.
Json public_name(const Json& source, const Json& revisions) {
  if (source.is_structured()) {
    Json names = source;
    for (Json& one : names) one = public_name(one, revisions);
    return names;
  }
  if (!source.is_string()) return source;
  const std::string name = source;
  if (revisions.contains(name)) return {{"name", name}, {"revision", revisions[name]}};
  const remote::Url url = remote::Url::parse(name);
  if (url.scheme == "dataset" || url.scheme == "hf") return source;
  const fs::path path = fs::path(url.path).lexically_normal();
  return path.has_filename() ? path.filename() : path.parent_path().filename();
}

// In JSON, where users' text stays text.
std::string card_section(const char* heading, const Json& content) {
  return content.empty()
             ? ""
             : fmt::format("\n## {}\n\n```json\n{}```\n", heading, to_document(content));
}

Json given_values(const Json& config, std::initializer_list<const char*> keys) {
  Json values = Json::object();
  for (const char* key : keys) {
    if (const Json value = value_at_key(config, key); !value.is_null()) values[key] = value;
  }
  return values;
}

Json settings_in(const Json& config, const Json& results) {
  Json settings = given_values(
      config,
      {"seed", "data.max_length", "data.max_target_length", "data.prefix", "data.valid_fraction",
       "train.epochs", "train.max_steps", "train.batch_size", "train.batch_tokens",
       "train.optimizer", "train.lr", "train.decoder_lr", "train.schedule", "train.warmup_steps",
       "train.warmup_ratio", "train.weight_decay", "train.clip_norm", "train.label_smoothing"});
  if (settings.contains("train.batch_tokens")) settings.erase("train.batch_size");
  if (value_at_key(config, "lora.rank") > 0)
    settings.update(
        given_values(config, {"lora.rank", "lora.alpha", "lora.dropout", "lora.targets"}));
  settings["step"] = results.value("best_step", Json());
  return settings;
}

std::string score_rows(const Json& results) {
  std::string rows;
  const Json splits = results.value("data", Json::object());
  for (const auto& [split, description] : splits.items()) {
    const Json scores = results.value(split, Json::object());
    for (const auto& [metric, score] : scores.items()) {
      if (telemetry::is_score(metric, score))
        rows += fmt::format("| {} | {} | {} | {:.4f} |\n", split, to_line(scores["examples"]),
                            metric, score.get<double>());
    }
  }
  return rows;
}

std::string front_matter(const Json& model_config, const Json& config, const Json& base) {
  static const std::map<std::string, const char*> kPipelines{
      {"summarization", "summarization"},  {"translation", "translation"},
      {"glue", "text-classification"},     {"classification", "text-classification"},
      {"tagging", "token-classification"}, {"qa", "question-answering"},
      {"chat", "text-generation"},         {"lm", "text-generation"}};
  std::string lines = "tags: [nlptrain]\n";
  // `transformers` has no class for BertSumAbs or the character model.
  if (!model_config.contains("decoder") && !model_config.contains("alphabet"))
    lines += "library_name: transformers\n";
  if (const auto pipeline = kPipelines.find(config.at("task")); pipeline != kPipelines.end())
    lines += fmt::format("pipeline_tag: {}\n", value_at_key(config, "model.objective") == "masked"
                                                   ? "fill-mask"
                                                   : pipeline->second);
  if (base.is_object())
    lines += fmt::format("base_model: {}\n",
                         to_line(split(base["name"].get_ref<const std::string&>(), "@").front()));
  return "---\n" + lines + "---\n";
}

}  // namespace

void write_model_card(const fs::path& model, const Json& config, const Json& results) {
  const fs::path file = model / weights::kModelCardFile;
  if (fs::exists(fs::symlink_status(file)) && !is_unedited_card(file)) return;
  const Json revisions = results.value("revisions", Json::object());
  const Json origins = public_name(
      given_values(config, {"model.pretrained", "distill.teacher", "data.tokenizer"}), revisions);
  Json data = public_name(
      given_values(config, {"data.dir", "data.name", "data.train", "data.valid", "data.test"}),
      revisions);
  if (const Json count = value_at_key(results, "data.train.examples"); !count.is_null())
    data["training examples"] = count;

  const Json base = origins.value("model.pretrained", Json());
  std::string text = front_matter(read_json_object(model / "config.json"), config, base);
  text += fmt::format("\n# A model for {}\n\nIt was {} with nlptrain.\n",
                      config.at("task").get<std::string>(),
                      base.is_null() ? "trained from scratch" : "fine-tuned");
  if (const std::string rows = score_rows(results); !rows.empty())
    text += "\n## Scores\n\n| Split | Examples | Metric | Score |\n|---|---|---|---|\n" + rows;
  text += card_section("Base", origins) + card_section("Data", data) +
          card_section("Settings", settings_in(config, results)) + "\n";
  io::write_file_atomically(file, text + seal_of(text));
}

void remove_model_card(const fs::path& model) {
  if (const fs::path file = model / weights::kModelCardFile; is_unedited_card(file))
    fs::remove(file);
}

}  // namespace nlptrain::runs
