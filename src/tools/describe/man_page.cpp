#include "descriptions.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/version.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::describe {
namespace {

constexpr std::string_view kOpening = R"(.SH NAME
nlptrain \- train NLP models, alone or data-parallel under mpirun
.SH SYNOPSIS
.RB [ "mpirun \-np"
.IR N ]
.B nlptrain
.RI [ COMMAND ]
.RI [ FLAG ...]
.br
.B nlptrain \-\-version
.SH DESCRIPTION
nlptrain trains summarisers, translators, classifiers and language models.
It reads and writes Hugging Face models, trains on the same batches on any number of ranks,
and resumes a stopped run when it is launched again.
With no command it trains.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 2
Bad config or input.
.TP
.B 75
Stopped early with a checkpoint; run it again to go on.
.TP
.B 1
Any other failure.
.SH ENVIRONMENT
.TP
.B NLPTRAIN_CACHE
Where downloads and tokenised text are kept, in the place of ~/.cache/nlptrain.
.TP
.BR HF_HOME ", " HF_TOKEN ", " HF_HUB_OFFLINE
As in Hugging Face's tools.
.SH FILES
Below the installation's prefix:
.TP
.I share/doc/nlptrain/
The manual.
.TP
.I share/nlptrain/
Example configs, Slurm scripts, and the JSON Schema of configs.
.SH SEE ALSO
.BR mpirun (1),
.BR sbatch (1)
)";

// The mark of no width keeps a leading dot or apostrophe from starting a request.
std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string entry(const std::string& term, const std::string& meaning) {
  return fmt::format(".TP\n\\fB{}\\fP\n{}\n", roff(term), roff(meaning));
}

}  // namespace

std::string man_page() {
  std::string page =
      fmt::format(".TH NLPTRAIN 1 \"\" \"nlptrain {}\"\n.nh\n.ad l\n{}.SH COMMANDS\n",
                  cli::program_version(), kOpening);
  for (const cli::Command& command : cli::all_commands()) {
    page += entry(cli::usage_of(command), command.summary) + ".RS\n";
    for (const cli::Argument& argument : command.arguments)
      page +=
          entry(argument.positional ? argument.placeholder : "--" + argument.name, argument.help);
    page += fmt::format(".PP\nExample: {}\n.RE\n", roff(command.example));
  }
  page +=
      ".SH CONFIG KEYS\nA config is JSON, with comments allowed, or YAML. Each key is also a flag, "
      "which beats the file.\nA command's \\fB\\-\\-help\\fP lists those that it takes.\n";
  for (const cli::KeyDescription& option : cli::all_keys())
    page += entry("--" + option.key, option.help);
  return page.append(kClosing);
}

}  // namespace nlptrain::describe
