#pragma once

#include "nlptrain/cli/settings.h"

namespace nlptrain::cli {

/// An InputError if a folder or a glob of data takes in a file of another split, or what the job
/// itself writes. Collective.
void refuse_mixed_data(const Settings& settings, const tasks::Context& context);

}  // namespace nlptrain::cli
