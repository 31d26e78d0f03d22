#include "nlptrain/checkpoint/run_state.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"

namespace nlptrain::checkpoint {

namespace {

// Release 0.1 guessed where later ones ask, so its runs go on with the answer given.
bool spells_out_a_guess(const Json& stored, const std::string& key, const Json& value) {
  if (stored.contains("data.header")) return false;  // Only the later ones have that key.
  if (key != "data.encoding")
    return stored[key].is_null() &&
           (key.ends_with("_column") || key == "data.text" || key == "data.label");
  const std::string name = column_key(value.get<std::string>());
  return stored[key] == "auto" && (name.ends_with("1252") || name.starts_with("utf"));
}

}  // namespace

Json RunState::to_json() const {
  Json json = {{"step", step},
               {"updates", updates},
               {"skipped_in_a_row", skipped_in_a_row},
               {"best_score", best_score ? Json(*best_score) : Json()},
               {"validations_without_gain", validations_without_gain}};
  if (best_loss) json["best_loss"] = *best_loss;
  if (rate_cuts > 0) json["rate_cuts"] = rate_cuts;
  if (loss_scale)
    json.update({{"loss_scale", *loss_scale}, {"updates_at_this_scale", updates_at_this_scale}});
  if (owes_validation) json["owes_validation"] = true;
  return json;
}

RunState RunState::from_json(const Json& json) {
  RunState state{.step = json.at("step"),
                 .updates = json.at("updates"),
                 .skipped_in_a_row = json.at("skipped_in_a_row"),
                 .validations_without_gain = json.at("validations_without_gain"),
                 .rate_cuts = json.value("rate_cuts", 0),
                 .owes_validation = json.value("owes_validation", false)};
  if (!json.at("best_score").is_null()) state.best_score = json["best_score"].get<double>();
  if (json.contains("best_loss")) state.best_loss = json["best_loss"].get<double>();
  if (json.contains("loss_scale")) {
    state.loss_scale = json["loss_scale"].get<float>();
    state.updates_at_this_scale = json.at("updates_at_this_scale");
  }
  return state;
}

void require_same_identity(const Json& stored, const Json& current, const std::string& file) {
  std::vector<std::string> differences;
  for (const auto& [key, value] : current.items()) {
    // A base model may move. Its digest is compared.
    if (key == "base_model" || !stored.contains(key) || stored[key] == value ||
        spells_out_a_guess(stored, key, value))
      continue;
    differences.push_back(
        fmt::format("{} was {} and is now {}", key, to_line(stored[key]), to_line(value)));
  }
  if (differences.empty()) return;
  throw InputError(
      "{}: this belongs to a different run: {}. Undo that, choose another output_dir, or start "
      "afresh with --overwrite",
      file, join(differences, "; "));
}

}  // namespace nlptrain::checkpoint
