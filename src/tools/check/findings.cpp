#include "nlptrain/core/log.h"
#include "nlptrain/tools/check/check.h"

namespace nlptrain::check {

std::string Findings::text() const {
  std::string lines;
  for (const std::string& fact : facts) lines += log::printable(fact) + "\n";
  for (const std::string& warning : warnings) lines += "warning: " + log::printable(warning) + "\n";
  return lines;
}

}  // namespace nlptrain::check
