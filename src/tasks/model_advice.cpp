#include "nlptrain/tasks/model_advice.h"

#include "model_folder.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/text/tokenizer_files.h"
#include "nlptrain/weights/adapter_folder.h"

namespace nlptrain::tasks {

ModelAdvice read_model_advice(const Context& context, const ModelSource& source) {
  const ModelFolder files = open_model_config(context, source.pretrained, "model.pretrained");
  ModelAdvice advice{.origin = files.folder, .config = files.stored};
  if (!files.is_pretrained() || context.synthetic != nullptr) return advice;
  comm::on_all(context.ranks, [&] {
    advice.max_length = text::read_truncation(files.folder).max_length;
    if (fs::exists(files.folder / weights::kModelSettingsFile)) return;
    // Older models have these settings among the others.
    const fs::path own = files.folder / weights::kGenerationFile;
    advice.generation = fs::exists(own) ? read_json_object(own) : files.stored;
  });
  return advice;
}

fs::path fetch_model(const comm::Communicator& ranks, remote::Sources& sources,
                     const std::string& name, weights::ModelParts parts) {
  const auto vet = [](const fs::path& folder, weights::ModelParts present) {
    if (present == weights::ModelParts::kTokenizer) {
      text::load_tokenizer(folder);
    } else {
      read_supported_config(folder);
    }
  };
  fs::path folder = sources.model(ranks, name, parts, vet);
  const std::string base_name = comm::from_root(
      ranks, [&] { return folder.empty() ? "" : weights::missing_base(folder).value_or(""); });
  if (base_name.empty()) return folder;
  const fs::path base = blaming("the adapter's base_model_name_or_path",
                                [&] { return sources.model(ranks, base_name, parts, vet); });
  fs::path joined;
  comm::on_all(ranks, [&] { joined = weights::join_adapter(base, folder); });
  return joined;
}

}  // namespace nlptrain::tasks
