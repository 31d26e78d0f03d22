#include "nlptrain/app/commands.h"
#include "nlptrain/app/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/model_zip.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/url.h"
#include "output_file.h"

namespace nlptrain::app {

void export_command(const Invocation& invocation) {
  const std::string& name = invocation.arguments.at("model");
  const fs::path output = invocation.arguments.at("output");
  if (name.empty()) throw InputError("--model must not be empty");
  if (io::extension_of(output) != ".zip" || !io::Url::parse(output.native()).scheme.empty()) {
    throw InputError("--output: expected a local file that ends in .zip, got {:?}",
                     io::without_secrets(output.native()));
  }
  sources::Sources sources(settings_in(invocation.overrides).sources);
  const fs::path found = sources.model(invocation.ranks, name, io::ModelParts::kAll);
  comm::on_root(invocation.ranks, [&] {
    check_output_file(output,
                      fs::is_directory(name) ? std::vector<fs::path>() : sources.local_files(name));
    const bool is_run = fs::exists(found / "model" / "config.json");
    io::write_model_zip(is_run ? found / "model" : found, output);
    log::info("wrote {}", output.string());
  });
}

}  // namespace nlptrain::app
