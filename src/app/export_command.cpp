#include "nlptrain/app/commands.h"
#include "nlptrain/app/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/model_zip.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/url.h"

namespace nlptrain::app {

void export_command(const Invocation& invocation) {
  const std::string& name = invocation.arguments.at("model");
  const fs::path output = invocation.arguments.at("output");
  if (name.empty()) throw InputError("--model must not be empty");
  if (io::extension_of(output) != ".zip" || !io::Url::parse(output.native()).scheme.empty()) {
    throw InputError("--output: expected a local file that ends in .zip, got {:?}",
                     io::without_secrets(output.native()));
  }
  sources::Sources sources(sources_config_in(invocation.overrides));
  const fs::path found = sources.model(invocation.ranks, name, io::ModelParts::kAll);
  comm::on_root(invocation.ranks, [&] {
    if (fs::is_directory(output)) throw InputError("--output: {} is a folder", output.string());
    const bool is_run = fs::exists(found / "model" / "config.json");
    io::make_folder(output.parent_path());
    io::write_model_zip(is_run ? found / "model" : found, output);
    log::info("wrote {}", output.string());
  });
}

}  // namespace nlptrain::app
