#include "job.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/config_file.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/weights/model_zip.h"
#include "output_file.h"

namespace nlptrain::cli {

namespace {

void export_checkpoint(const Invocation& invocation, const fs::path& checkpoint,
                       const fs::path& output) {
  const comm::Communicator& ranks = invocation.ranks;
  const bool zips = io::extension_of(output) == ".zip";
  const fs::path folder = fs::absolute(checkpoint).lexically_normal().parent_path().parent_path();
  const fs::path config = folder / runs::kConfig;
  const Json saved = comm::json_from_root(ranks, [&] {
    if (!fs::is_regular_file(checkpoint)) throw InputError("{}: no such file", checkpoint.string());
    if (!fs::exists(config))
      throw InputError("{}: a checkpoint is exported from its run's folder, and {} is missing",
                       checkpoint.string(), config.string());
    if (zips) check_output_file(output, {checkpoint});
    if (!zips && fs::exists(output) && !(fs::is_directory(output) && fs::is_empty(output)))
      throw InputError("--output: {} is there already; name a new folder, or a .zip",
                       output.string());
    return read_config_file(config);
  });
  Job job(invocation.session, ranks,
          resuming(ranks, {{config, saved}, {"", invocation.overrides}}, folder));
  remote::Sources sources(job.settings().common().sources);
  const train::Run run = job.load(sources, job.start_runtime(), tasks::Purpose::kTrain);
  std::optional<io::Staged> unzipped;
  const fs::path model = comm::from_root(ranks, [&] {
    if (output.has_parent_path()) io::make_folder(output.parent_path());
    return zips ? unzipped.emplace(output.string() + ".model").path() : output;
  });
  train::export_checkpoint(run, checkpoint, model);
  comm::on_root(ranks, [&] {
    if (zips) weights::write_model_zip(model, output);
    log::info("wrote {}", output.string());
  });
}

}  // namespace

void export_command(const Invocation& invocation) {
  const std::string& name = invocation.arguments.at("model");
  const fs::path output = invocation.arguments.at("output");
  if (name.empty()) throw InputError("--model must not be empty");
  const bool is_local = !output.empty() && remote::Url::parse(output.native()).scheme.empty();
  if (io::extension_of(name) == ".h5" && is_local) {
    export_checkpoint(invocation, name, output.has_filename() ? output : output.parent_path());
    return;
  }
  if (io::extension_of(output) != ".zip" || !is_local) {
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
