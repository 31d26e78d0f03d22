#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/model_zip.h"
#include "output_file.h"

namespace nlptrain::cli {

void export_command(const Invocation& invocation) {
  const std::string& name = invocation.arguments.at("model");
  const fs::path output = invocation.arguments.at("output");
  if (name.empty()) throw InputError("--model must not be empty");
  if (io::extension_of(output) != ".zip" || !remote::Url::parse(output.native()).scheme.empty()) {
    throw InputError("--output: expected a local file that ends in .zip, got {:?}",
                     remote::without_secrets(output.native()));
  }
  remote::Sources sources(settings_in(invocation.overrides).sources);
  const fs::path found = sources.model(invocation.ranks, name, weights::ModelParts::kAll);
  comm::on_root(invocation.ranks, [&] {
    check_output_file(output,
                      fs::is_directory(name) ? std::vector<fs::path>() : sources.local_files(name));
    const bool is_run = fs::exists(found / "model" / "config.json");
    weights::write_model_zip(is_run ? found / "model" : found, output);
    log::info("wrote {}", output.string());
  });
}

}  // namespace nlptrain::cli
