#pragma once

#include <string>

#include "hub.h"
#include "nlptrain/remote/sources.h"

namespace nlptrain::remote {

/// The folder with the model's files: `name` itself if that path exists, otherwise the cached
/// snapshot of that hub repository, downloaded first if need be. A whole snapshot is used without
/// asking the hub for a newer one, so that a resumed job sees the model it began with.
fs::path locate_model(const std::string& name, weights::ModelParts parts, const Hub& hub,
                      const ModelVet& vet);

}  // namespace nlptrain::remote
